package node

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// ErrNoCredentials is returned by [New] when there is no token, password, setup
// code or stored device token.
var ErrNoCredentials = errors.New("no credentials for the gateway: " +
	"set OPENCLAW_GATEWAY_TOKEN, OPENCLAW_GATEWAY_PASSWORD or OPENCLAW_SETUP_CODE")

// credential is the "auth" member of a connect request. The gateway checks the
// signature against the first token present, so empty ones must be left out.
type credential struct {
	Token          string `json:"token,omitempty"`
	Password       string `json:"password,omitempty"`
	DeviceToken    string `json:"deviceToken,omitempty"`
	BootstrapToken string `json:"bootstrapToken,omitempty"`
}

// source names where the credential came from.
func (c credential) source() string {
	switch {
	case c.DeviceToken != "":
		return "the stored device token"
	case c.BootstrapToken != "":
		return "OPENCLAW_SETUP_CODE (a code works once, for ten minutes)"
	case c.Token == "":
		return "OPENCLAW_GATEWAY_PASSWORD"
	case c.Password == "":
		return "OPENCLAW_GATEWAY_TOKEN"
	}
	return "OPENCLAW_GATEWAY_TOKEN and OPENCLAW_GATEWAY_PASSWORD"
}

// credentials lists those not yet refused, the least powerful first: the shared
// secret gives full control of the gateway, so it travels only when it must.
func (n *Node) credentials() []credential {
	return slices.DeleteFunc([]credential{
		{DeviceToken: n.opts.Identity.Token(n.gateway.url)},
		{BootstrapToken: n.setup.Token},
		{Token: n.opts.Token, Password: n.opts.Password},
	}, func(c credential) bool { return c == credential{} || slices.Contains(n.refused, c) })
}

// redact makes text from the gateway fit for a log, even if it echoes a secret.
func (n *Node) redact(text string) string {
	for _, secret := range []string{n.opts.Token, n.opts.Password, n.setup.Token, n.opts.Identity.Token(n.gateway.url)} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return printable(text, 400)
}

type setupCode struct {
	URL         string `json:"url"`
	Token       string `json:"bootstrapToken"`
	Fingerprint string `json:"tlsFingerprint"`
}

// parseSetupCode leaves expiry to the gateway, as the device's clock may be wrong.
func parseSetupCode(text string) (setupCode, error) {
	var code setupCode
	if text = strings.TrimSpace(text); text == "" {
		return code, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(text, "oc-pair://"), "="))
	if err != nil || json.Unmarshal(data, &code) != nil || code.Token == "" {
		return setupCode{}, errors.New("OPENCLAW_SETUP_CODE is not a setup code: copy the whole of the setupCode that the gateway printed")
	}
	return code, nil
}
