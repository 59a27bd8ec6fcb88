<script lang="ts">
  // In English only, as all the legal texts are.
</script>

<h2>Data-protection notice</h2>
<p>
  Drawbridge runs on your machine. It has no account, no telemetry and no update check, and its authors receive nothing
  from it. It connects only to the databases that you set up, and to the SSH and Kerberos servers that they need.
</p>
<h3>What leaves this machine</h3>
<p>
  <strong>
    Rows, names of objects and error messages that a client is allowed to see go to that client, and the client usually
    sends them to its model provider.
  </strong> The provider may be in another country, and may keep them or train on them under its own terms. If they include
  personal data, you are responsible for having a lawful basis and any agreement that the transfer needs.
</p>
<h3>What is stored here</h3>
<ul>
  <li><code>connections.db</code>: addresses, user names and settings of your connections. It holds no password.</li>
  <li><code>permissions.db</code>: rules and shields. Of a token, only a hash is stored.</li>
  <li>
    <code>audit.db</code>: who called what and when, with the SQL text. That text can hold personal data; a connection
    can record a hash in its place. Records stay until you prune them.
  </li>
  <li>
    <code>undo.db</code>: <strong>copies of the rows that writes changed, hidden and masked columns included.</strong> They
    are wiped after seven days, and a connection can switch them off.
  </li>
  <li>Passwords and masking keys: in your system’s keyring, or in a vault that is encrypted with your passphrase.</li>
  <li><code>window.json</code>: the theme, language, last page and size of this window.</li>
</ul>
<p>
  The files can be read by your operating-system user only. Apart from the vault, they are not encrypted. Settings shows
  where they are.
</p>
<h3>The scan</h3>
<p>
  The scan for personal data reads a small sample of rows into memory. The sample is not stored and is not sent
  anywhere.
</p>
<h3>Erasing</h3>
<p>
  Removing a connection removes its rules and secrets; its audit records stay. To erase everything, remove your
  connections, close Drawbridge and its clients, and delete the files above.
</p>
