<script lang="ts">
  // In English only, as all the legal texts are.
</script>

<h2>Risk notice</h2>
<p>
  Drawbridge lets a language model send statements to your databases. Models make mistakes, and follow instructions that
  they find in the data they read. Assume that a client will at some time do everything that your rules allow.
</p>
<h3>It is a permission system, not a sandbox</h3>
<p>
  A client that also has a shell or file access as your operating-system user can edit the rules, or reach the database
  without Drawbridge. For a real boundary, run Drawbridge as another user or on another machine, and connect clients
  over HTTP with tokens.
</p>
<h3>Writes</h3>
<ul>
  <li>Inserts, and updates below a connection’s threshold, run without approval when a rule allows them.</li>
  <li>
    Undo is not a backup. It lasts seven days, refuses when the rows have changed since, and cannot take back what
    happened outside the database.
  </li>
  <li>Approval inside the client is only as trustworthy as that client, which can answer by itself.</li>
</ul>
<h3>Reads</h3>
<ul>
  <li>
    Trusting a view, routine or trigger means that Drawbridge does not look inside it. Rules and shields do not apply
    there.
  </li>
  <li>A hashed value shows which rows are equal, and the last four characters of a value can identify a person.</li>
  <li>The scan and the scrubbing of free text recognise common patterns only. They will miss things.</li>
  <li>A permitted query can still put a heavy load on a server until its time limit passes.</li>
</ul>
<h3>No warranty</h3>
<p>
  Drawbridge may have faults. It comes without warranty and without liability, to the extent that the law allows, as
  sections 15 to 17 of the licence set out. Use a database account with the fewest privileges that will do, and keep
  tested backups.
</p>
