// Package approval carries requests from any number of server processes to the window or a terminal.
//
// A request is a row in a store that they all share. The server that asks renews the row while it waits, and removes
// it once it has the verdict. Each approver keeps a heartbeat there, polls for rows, and decides one by
// compare-and-set. When either process dies, the other notices within storage.HeartbeatTimeout.
package approval
