// Package approval carries requests from any number of server processes to the window or a terminal.
//
// Each approver listens on a channel that only the same OS user can reach, and leaves its address in the
// stores' folder. A server opens one connection to every approver for each request, and that connection is
// the request's life: when either process dies, the other sees it end at once.
package approval
