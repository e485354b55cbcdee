package certmanager

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmconfig "github.com/cert-manager/cert-manager/pkg/apis/config/controller/v1alpha1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/spf13/pflag"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// DefaultSlots is the default of --max-concurrent-challenges.
const DefaultSlots = 60

// A Controller is the cert-manager that runs in a cluster. Where its settings are not Known, they are the defaults.
type Controller struct {
	Workload
	// Known is false if the Deployment was not found, or its flags or its config file could not be read.
	Known bool

	// Namespace is the only one that it watches, or empty for all.
	Namespace string
	// ClusterResourceNamespace holds the Secrets of ClusterIssuers.
	ClusterResourceNamespace string
	DefaultIssuer            cmmeta.IssuerReference
	// Slots is how many Challenges it works on at a time.
	Slots int

	controllers              []string
	gates                    map[string]bool
	gatewayAPI, listenerSets bool
	minBackoff, maxBackoff   time.Duration
}

// ReadController reads the settings of cert-manager's Deployment, where a flag overrides the config file.
// configFile returns a key of a ConfigMap, or "" if that cannot be read.
func ReadController(w Workload, configFile func(namespace, name, key string) string) *Controller {
	c := &Controller{
		Workload: w, ClusterResourceNamespace: "kube-system", Slots: DefaultSlots, gates: map[string]bool{},
		DefaultIssuer: cmmeta.IssuerReference{Kind: cmapi.IssuerKind, Group: cmapi.SchemeGroupVersion.Group},
		minBackoff:    time.Hour, maxBackoff: 32 * time.Hour,
	}
	if w.Deployment == nil {
		return c
	}
	file, err := c.parseFlags()
	if c.Known = err == nil; !c.Known || file == "" {
		return c
	}
	text := ""
	for _, volume := range w.Deployment.Spec.Template.Spec.Volumes {
		if volume.ConfigMap != nil && text == "" {
			text = configFile(w.Deployment.Namespace, volume.ConfigMap.Name, path.Base(file))
		}
	}
	var config cmconfig.ControllerConfiguration
	if c.Known = text != "" && yaml.Unmarshal([]byte(text), &config) == nil; c.Known {
		c.apply(&config)
		_, _ = c.parseFlags() // again, so that they win
	}
	return c
}

// parseFlags changes only the settings that have a flag, and returns the value of --config.
func (c *Controller) parseFlags() (file string, err error) {
	flags := pflag.NewFlagSet("cert-manager", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.StringVar(&file, "config", "", "")
	for name, setting := range map[string]*string{
		"namespace": &c.Namespace, "cluster-resource-namespace": &c.ClusterResourceNamespace,
		"default-issuer-name": &c.DefaultIssuer.Name, "default-issuer-kind": &c.DefaultIssuer.Kind,
		"default-issuer-group": &c.DefaultIssuer.Group,
	} {
		flags.StringVar(setting, name, *setting, "")
	}
	flags.IntVar(&c.Slots, "max-concurrent-challenges", c.Slots, "")
	flags.StringSliceVar(&c.controllers, "controllers", c.controllers, "")
	flags.BoolVar(&c.gatewayAPI, "enable-gateway-api", c.gatewayAPI, "")
	flags.BoolVar(&c.listenerSets, "enable-gateway-api-listenerset", c.listenerSets, "")
	flags.DurationVar(&c.minBackoff, "certificate-request-minimum-backoff-duration", c.minBackoff, "")
	flags.DurationVar(&c.maxBackoff, "certificate-request-maximum-backoff-duration", c.maxBackoff, "")
	gates := flags.StringSlice("feature-gates", nil, "")

	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = strings.ReplaceAll(arg, "$(POD_NAMESPACE)", c.Deployment.Namespace)
	}
	err = flags.Parse(args)
	for _, gate := range *gates {
		name, value, _ := strings.Cut(strings.TrimSpace(gate), "=")
		c.gates[name], _ = strconv.ParseBool(value)
	}
	return file, err
}

//nolint:staticcheck // Releases before 1.21 have only the deprecated fields.
func (c *Controller) apply(config *cmconfig.ControllerConfiguration) {
	c.Namespace, c.controllers = config.Namespace, config.Controllers
	c.ClusterResourceNamespace = cmp.Or(config.ClusterResourceNamespace, c.ClusterResourceNamespace)
	c.DefaultIssuer = cmmeta.IssuerReference{
		Name:  config.IngressShimConfig.DefaultIssuerName,
		Kind:  cmp.Or(config.IngressShimConfig.DefaultIssuerKind, c.DefaultIssuer.Kind),
		Group: cmp.Or(config.IngressShimConfig.DefaultIssuerGroup, c.DefaultIssuer.Group),
	}
	c.Slots = cmp.Or(int(ptr.Deref(config.MaxConcurrentChallenges, 0)), c.Slots)
	c.gatewayAPI = ptr.Deref(cmp.Or(config.GatewayAPIConfig.Enabled, config.EnableGatewayAPI), false)
	c.listenerSets = ptr.Deref(
		cmp.Or(config.GatewayAPIConfig.EnableListenerSet, config.EnableGatewayAPIListenerSet), false)
	maps.Copy(c.gates, config.FeatureGates)
	if backoff := config.CertificateRequestMinimumBackoffDuration; backoff != nil {
		c.minBackoff = backoff.Duration.Duration
	}
	if backoff := config.CertificateRequestMaximumBackoffDuration; backoff != nil {
		c.maxBackoff = backoff.Duration.Duration
	}
}

// String returns the program's name, with its version if that is known.
func (c *Controller) String() string {
	if c.Version == nil {
		return "cert-manager"
	}
	return "cert-manager " + c.Version.String()
}

// Disables reports whether --controllers turns off one of those that run by default, such as "ingress-shim".
func (c *Controller) Disables(name string) bool {
	selective := slices.ContainsFunc(c.controllers, func(entry string) bool { return !strings.HasPrefix(entry, "-") })
	return slices.Contains(c.controllers, "-"+name) ||
		(selective && !slices.Contains(c.controllers, "*") && !slices.Contains(c.controllers, name))
}

func (c *Controller) gate(name string, byDefault bool) bool {
	if on, set := c.gates[name]; set {
		return on
	}
	return byDefault
}

// Ignores reports whether cert-manager is known to lack support for Gateways or ListenerSets.
func (c *Controller) Ignores(kind string) bool {
	gateways := c.gatewayAPI && c.gate("ExperimentalGatewayAPISupport", true)
	if c.Before("1.15") {
		gateways = c.gate("ExperimentalGatewayAPISupport", false)
	}
	switch kind {
	case GatewayKind:
		return c.Known && !gateways
	case ListenerSetKind:
		return c.Before("1.20") || (c.Known && (!gateways || !c.listenerSets || !c.gate("ListenerSets", false)))
	default:
		return false
	}
}

// HowToEnable says how to turn on this release's support for Gateways or ListenerSets.
func (c *Controller) HowToEnable(kind string) string {
	gateways, listenerSets := "config.gatewayAPI.enabled", "config.gatewayAPI.enableListenerSet"
	switch {
	case kind == ListenerSetKind && c.Before("1.20"):
		return "upgrade to cert-manager 1.20 or later, and turn on its support for ListenerSets"
	case c.Before("1.15"):
		return "run cert-manager with --feature-gates=ExperimentalGatewayAPISupport=true"
	case c.Before("1.21"):
		gateways, listenerSets = "config.enableGatewayAPI", "config.enableGatewayAPIListenerSet"
	case c.Version == nil:
		gateways += " (config.enableGatewayAPI before 1.21)"
	}
	if kind == ListenerSetKind {
		return "set " + gateways + ", " + listenerSets + " and config.featureGates.ListenerSets in cert-manager's chart"
	}
	return "run cert-manager with --enable-gateway-api, which is its chart's " + gateways
}

// Backoff is how long cert-manager waits after that many failed attempts in a row.
func (c *Controller) Backoff(attempts int) time.Duration {
	wait := max(c.minBackoff, time.Second)
	for n := 1; n < attempts && wait < c.maxBackoff; n++ {
		wait *= 2
	}
	return max(min(wait, c.maxBackoff), c.minBackoff, time.Second)
}
