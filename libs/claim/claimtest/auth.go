package claimtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
)

// tokenTTLVariable is the environment variable that gives [Config.TokenTTL] its default.
const tokenTTLVariable = "CLAIMTEST_TOKEN_TTL"

// The user of the cluster's clients, when authentication is on.
const (
	rootUser     = "root"
	rootPassword = "claimtest"
)

// prepareTokens sets how the members sign tokens. Unlike etcd's simple tokens, signed
// ones expire even while they are in use.
func (c *Cluster) prepareTokens() error {
	if text := os.Getenv(tokenTTLVariable); text != "" && c.cfg.TokenTTL == 0 {
		var err error
		if c.cfg.TokenTTL, err = time.ParseDuration(text); err != nil {
			return fmt.Errorf("%s: %w", tokenTTLVariable, err)
		}
	}
	switch ttl := c.cfg.TokenTTL; {
	case ttl == 0:
		return nil
	case ttl < 2*time.Second:
		return fmt.Errorf("a token's TTL of %v is below 2s, and etcd rounds its expiry down to the second", ttl)
	}
	// Keep the key out of the cluster's directory. That is named after a test, and a comma in its
	// path would split etcd's --auth-token options.
	key, err := os.CreateTemp("", "claimtest-key")
	if err != nil {
		return err
	}
	c.tokenKey = key.Name()
	_, err = key.WriteString(rand.Text())
	return errors.Join(err, key.Close())
}

// authToken returns etcd's --auth-token.
func (c *Cluster) authToken() string {
	if c.tokenKey == "" {
		return embed.DefaultAuthToken
	}
	return fmt.Sprintf("jwt,sign-method=HS256,priv-key=%s,ttl=%v", c.tokenKey, c.cfg.TokenTTL)
}

// enableAuth adds the root user, whose password the cluster's client already has.
func (c *Cluster) enableAuth(ctx context.Context) error {
	if _, err := c.client.UserAdd(ctx, rootUser, rootPassword); err != nil {
		return err
	}
	if _, err := c.client.UserGrantRole(ctx, rootUser, "root"); err != nil {
		return err
	}
	if _, err := c.client.AuthEnable(ctx); err != nil {
		return err
	}
	// Replace the client, so that it logs in. etcd would authenticate a client that has a
	// certificate and no auth token as the user that the certificate names.
	_ = c.client.Close()
	var err error
	c.client, err = c.NewClient(ctx)
	return err
}
