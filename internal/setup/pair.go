package setup

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/node"
)

// The owner is given this long to go to the gateway, and then a script is let go.
const approvalTime = 10 * time.Minute

func (f *flow) pair() error {
	given, link := f.Config.Given().Node, f.Link()
	secret := given.Token != "" || given.Password != ""
	if secret {
		f.overridden(pick(given.Token != "", "OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD"))
	}
	if given.SetupCode != "" || secret && given.URL != "" {
		f.overridden(pick(given.SetupCode != "", "OPENCLAW_SETUP_CODE", "OPENCLAW_GATEWAY_URL"))
		f.next("approval")
		return nil
	}
	// With a secret and no address, the node tries this machine, where there may be no gateway.
	guessing := secret && f.Config.Node.URL == "" && link.State != node.StateConnected
	if link.URL != "" && !guessing {
		f.say("The robot is set to use the gateway at %s.", link.URL)
		if keep, err := f.confirm("Keep that?", link.State != node.StateRefused); err != nil {
			return err
		} else if keep {
			f.next("approval")
			return nil
		}
	}
	if secret {
		return f.saveGateway(f.askAddress)
	}
	const code, password, later = 0, 2, 3
	way, err := f.choose("How should the robot pair with an OpenClaw gateway?", later,
		"With a setup code, which has the gateway's address in it (OpenClaw 2026.9)",
		"With the gateway's token: gateway.auth.token in its ~/.openclaw/openclaw.json",
		"With the gateway's password",
		"Not now")
	if err != nil {
		return err
	}
	if way == later {
		f.say("The robot works without one. To pair it later, run `robotnode setup gateway`.")
		return nil
	}
	return f.saveGateway(func(g *config.SavedGateway) error {
		if way == code {
			f.say("On the gateway's machine, type this, and copy the setupCode that it prints:\n\n%s\n", setupCodeCommand)
			if g.URL = given.URL; g.URL != "" {
				f.overridden("OPENCLAW_GATEWAY_URL")
			}
			return f.askSecret("Setup code", g, &g.SetupCode)
		}
		if err := f.askAddress(g); err != nil {
			return err
		}
		if way == password {
			return f.askSecret("Password", g, &g.Password)
		}
		return f.askSecret("Token", g, &g.Token)
	})
}

const setupCodeCommand = `openclaw gateway call device.pair.setupCode --params '{"bootstrapProfile":"node","includeQr":false}'`

func (f *flow) saveGateway(ask func(*config.SavedGateway) error) error {
	var g config.SavedGateway
	if err := ask(&g); err != nil {
		return err
	}
	f.next("approval")
	return f.save(func(s *config.Saved) { s.Gateway = g })
}

// checkGateway says why a node could not use g.
func (f *flow) checkGateway(g config.SavedGateway) error {
	_, _, err := f.try(func(s *config.Saved) { s.Gateway = g })
	return err
}

func (f *flow) askSecret(name string, g *config.SavedGateway, secret *string) error {
	return f.ask(Screen{Prompt: name + " (not shown):", Secret: true}, func(answer string) error {
		if *secret = config.Clean(answer); *secret == "" {
			return errors.New("paste it, and then press Enter")
		}
		return f.checkGateway(*g)
	})
}

func (f *flow) askAddress(g *config.SavedGateway) error {
	if g.URL = f.Config.Given().Node.URL; g.URL != "" {
		f.overridden("OPENCLAW_GATEWAY_URL")
		return nil
	}
	for g.URL == "" {
		err := f.ask(Screen{Prompt: "The gateway's address, such as 192.168.1.20, or Enter to search the network:"}, func(answer string) error {
			if g.URL = answer; answer == "" {
				return nil
			}
			return f.checkGateway(*g)
		})
		if err == nil && g.URL == "" {
			err = f.search(g)
		} else if err == nil && (strings.HasPrefix(g.URL, "wss://") || strings.HasPrefix(g.URL, "https://")) {
			err = f.ask(Screen{Prompt: "If its certificate is self-signed, that certificate's SHA-256; or else Enter:"}, func(answer string) error {
				g.Fingerprint = answer
				return f.checkGateway(*g)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// search fills in g if the owner picks one of the gateways that announce themselves.
func (f *flow) search(g *config.SavedGateway) error {
	found, err := discover(f.ctx)
	if len(found) == 0 {
		if err != nil {
			f.say("The network cannot be searched: %v.", err)
		}
		f.say("No gateway was found. One announces itself only on its own network, after\n`openclaw config set gateway.bind lan`, and on Linux after `openclaw plugins enable bonjour`.")
		return f.ctx.Err()
	}
	var options []string
	for _, a := range found {
		options = append(options, fmt.Sprintf("%s, which calls itself %.60q", a.url, a.name))
		if a.fingerprint != "" {
			options[len(options)-1] += fmt.Sprintf(", with the certificate %.100q", a.fingerprint)
		}
	}
	choice, err := f.choose("Any device can claim to be a gateway, and the one that you pick is sent your secret.\nWhich has your gateway's address?", noUsual, append(options, "None of these")...)
	if err != nil || choice == len(found) {
		return err
	}
	picked := config.SavedGateway{URL: found[choice].url, Fingerprint: found[choice].fingerprint}
	if err := f.checkGateway(picked); err != nil {
		f.say("That one cannot be used: %v.", err)
		return nil
	}
	*g = picked
	return nil
}

// awaitApproval shows what to type on the gateway, until the robot is admitted.
func (f *flow) awaitApproval() error {
	var shownSteps, shownState string
	for start := time.Now(); time.Since(start) < approvalTime; {
		link := f.Link()
		switch link.State {
		case node.StateRefused:
			return fmt.Errorf("the gateway refused the robot: %s; `robotnode setup gateway` asks again", link.Detail)
		case node.StateConnected, node.StateWaiting, node.StateReconnecting:
			// A link that drops for a moment, as the gateway restarts, changes no step.
			if steps := node.PairingSteps(link, f.Offered, ""); steps != shownSteps && (shownSteps == "" || link.State != node.StateReconnecting) {
				shownSteps = steps
				f.say("%s", steps)
			}
			if link.State == node.StateConnected {
				f.say("Connected to %s. An agent can use the robot once the steps above are done.\n%s", link.URL, link.Detail)
				return nil
			}
			if state := cmp.Or(link.Detail, string(link.State)); state != shownState {
				shownState = state
				f.say("Waiting: %s.", state)
			}
		default:
		}
		if err := f.pause(200 * time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("the gateway has not admitted the robot in %v; the settings are saved, and a running robot goes on trying", approvalTime)
}
