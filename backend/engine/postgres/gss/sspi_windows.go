package gss

import (
	"runtime"

	"github.com/alexbrainman/sspi"
	"github.com/alexbrainman/sspi/negotiate"
	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/fault"
)

// windowsSignIn signs in to PostgreSQL as the user of this Windows session.
type windowsSignIn struct{ context *negotiate.ClientContext }

func newGSS() (pgconn.GSS, error) { return &windowsSignIn{}, nil }

func (w *windowsSignIn) GetInitToken(host, service string) ([]byte, error) {
	return w.GetInitTokenFromSPN(service + "/" + host)
}

func (w *windowsSignIn) GetInitTokenFromSPN(spn string) ([]byte, error) {
	user, err := negotiate.AcquireCurrentUserCredentials()
	if err != nil {
		return nil, sspiFault(err)
	}
	context, token, err := negotiate.NewClientContextWithFlags(user, spn,
		sspi.ISC_REQ_CONNECTION|sspi.ISC_REQ_MUTUAL_AUTH)
	if err != nil {
		_ = user.Release()
		return nil, sspiFault(err)
	}
	w.context = context
	// pgx does not say when it is done with a provider.
	runtime.AddCleanup(w, func(user *sspi.Credentials) {
		_ = context.Release()
		_ = user.Release()
	}, user)
	return token, nil
}

func (w *windowsSignIn) Continue(answer []byte) (done bool, next []byte, err error) {
	defer runtime.KeepAlive(w)
	if done, next, err = w.context.Update(answer); err != nil {
		return false, nil, sspiFault(err)
	}
	return done, next, nil
}

func sspiFault(cause error) error {
	return noTicket(cause, fault.New(fault.Unavailable, "Windows could not sign in to the database as this user").
		WithHint("Use the host name of the database's service principal, "+
			"from a session that is signed in to the domain."))
}
