<script lang="ts">
  // In English only, as all the legal texts are.
</script>

<h2>In plain words</h2>
<p>
  This guide sums up the other three texts. It is not legal advice, and where it differs from the licence, the licence
  holds.
</p>
<h3>What you may do</h3>
<p>
  Drawbridge is free software under version 3 of the GNU General Public License. You may use it for any purpose, at work
  too, and study, change and share it. Using it puts no condition on your databases, your data or the clients that
  connect to it.
</p>
<h3>What you must do</h3>
<p>
  Nothing, until you pass it on. If you give Drawbridge or a changed version to someone else, you must do so under the
  same licence, keep its notices, say what you changed, and make the source code available to them.
</p>
<h3>What nobody promises</h3>
<p>
  There is no warranty. You decide what a language model may read and change, and the results are yours to bear. Keep
  backups, and give Drawbridge a database account that can do no more than it needs.
</p>
<h3>Where your data goes</h3>
<p>
  Drawbridge sends nothing to its authors. But every row that you let a client read goes to that client, and from there
  usually to the company that runs its model. Hide or mask what should not leave.
</p>
