//go:build !windows

package gss

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-krb5/krb5/client"
	"github.com/go-krb5/krb5/config"
	"github.com/go-krb5/krb5/credentials"
	"github.com/go-krb5/krb5/crypto"
	"github.com/go-krb5/krb5/gssapi"
	"github.com/go-krb5/krb5/iana/flags"
	"github.com/go-krb5/krb5/iana/keyusage"
	"github.com/go-krb5/krb5/messages"
	"github.com/go-krb5/krb5/spnego"
	"github.com/go-krb5/krb5/types"
	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/fault"
)

// kerberos signs in to PostgreSQL with the ticket that kinit left in a file.
type kerberos struct {
	sessionKey types.EncryptionKey
	request    messages.APReq
}

func newGSS() (pgconn.GSS, error) { return &kerberos{}, nil }

func (k *kerberos) GetInitToken(host, service string) ([]byte, error) {
	return k.GetInitTokenFromSPN(service + "/" + strings.ToLower(host))
}

func (k *kerberos) GetInitTokenFromSPN(spn string) ([]byte, error) {
	user, err := kerberosUser()
	if err != nil {
		return nil, noTicket(err, fault.New(fault.Unavailable, "there is no Kerberos ticket to sign in with").
			WithHint("Run kinit. The ticket must be in a file: where the default cache is KEYRING, KCM or API, "+
				"set KRB5CCNAME=FILE:path."))
	}
	defer user.Destroy()
	spn, _, _ = strings.Cut(spn, "@")
	ticket, sessionKey, err := user.GetServiceTicket(spn)
	if err != nil {
		return nil, noTicket(err, fault.New(fault.Unavailable, "the Kerberos server gave no ticket for the database").
			WithHint("Run kinit again, and use the host name of the database's principal, "+
				"or add krbspn=service/host to the URL."))
	}
	token, err := spnego.NewKRB5TokenAPREQ(user, ticket, sessionKey,
		[]int{gssapi.ContextFlagMutual}, []int{flags.APOptionMutualRequired})
	if err != nil {
		return nil, err
	}
	k.sessionKey, k.request = sessionKey, token.APReq
	return token.Marshal()
}

func (k *kerberos) Continue(answer []byte) (done bool, next []byte, err error) {
	if err := k.verify(answer); err != nil {
		return false, nil, noTicket(err, fault.New(fault.Unavailable, "the server did not prove its Kerberos identity").
			WithHint("Its administrator can check the keytab and the clock."))
	}
	return true, nil, nil
}

// verify is mutual authentication: only the real service can send back, encrypted, the time in our request.
func (k *kerberos) verify(answer []byte) error {
	var token spnego.KRB5Token
	if err := token.Unmarshal(answer); err != nil {
		return err
	}
	if !token.IsAPRep() {
		return token.KRBError
	}
	plain, err := crypto.DecryptEncPart(token.APRep.EncPart, k.sessionKey, keyusage.AP_REP_ENCPART)
	if err != nil {
		return err
	}
	var reply messages.EncAPRepPart
	if err := cmp.Or(reply.Unmarshal(plain), k.request.DecryptAuthenticator(k.sessionKey)); err != nil {
		return err
	}
	if sent := k.request.Authenticator; !reply.CTime.Equal(sent.CTime) || reply.Cusec != sent.Cusec {
		return errors.New("the reply is to another request")
	}
	return nil
}

func kerberosUser() (user *client.Client, err error) {
	defer func() {
		if recover() != nil { // the library indexes past the end of a cut-off cache
			err = errors.New("the ticket cache is damaged")
		}
	}()
	settings, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if unsupported := new(config.UnsupportedDirective); err != nil && !errors.As(err, unsupported) {
		return nil, err
	}
	path := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	cache, err := credentials.LoadCCache(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return nil, err
	}
	return client.NewFromCCache(cache, settings, client.DisablePAFXFAST(true))
}
