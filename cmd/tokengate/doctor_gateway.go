package main

import (
	"context"
	"net/http"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/doctor"
)

func (f *doctorFlags) tryGateway(ctx context.Context, session doctor.Session) (doctor.Check, error) {
	secure, err := f.trust()
	if err != nil {
		return doctor.Check{}, err
	}
	return doctor.TryGateway(ctx, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, ForceAttemptHTTP2: true}, f.gateway, session), nil
}

// trial is the session that doctor tries at a gateway.
type trial struct {
	client      *admin.Client
	unconnected error
	claims      admin.Claims
}

func (t *trial) Issue(ctx context.Context) (string, error) {
	if t.unconnected != nil {
		return "", t.unconnected
	}
	t.claims.Subject = "tokengate-doctor"
	issued, err := t.client.Issue(ctx, admin.IssueRequest{Claims: t.claims, AccessTTL: "1m"})
	return issued.AccessToken, err
}

func (t *trial) Revoke(ctx context.Context, token string) error {
	_, err := t.client.Revoke(ctx, admin.RevokeRequest{Token: token, Reason: "the end of doctor's trial"})
	return err
}
