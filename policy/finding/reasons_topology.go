package finding

// Reasons of the topology check.
var (
	IssuedByControlPlane = declare("IssuedByControlPlane", facts{
		verdicts: fail, who: Platform, traits: OfIssuerChoice,
		meaning: "The policy reserves this issuer for the control plane.",
		advice:  "issue each name in one cluster only",
	})
	ShimRefuses = declare("ShimRefuses", facts{
		verdicts: failOrWarn, who: Tenant, traits: OfRequest,
		meaning: "The Gateway or Ingress asks for a certificate in a form that cert-manager refuses, so no Certificate is made. " +
			"A Warn for a lone tls block with no secretName, which a default certificate may serve.",
		advice: "correct the annotations or TLS settings of the Gateway or Ingress",
	})
	SecretTaken = declare("SecretTaken", facts{
		verdicts: failOrWarn, who: Tenant, traits: OfRequest | Blocking,
		meaning: "Another Certificate has the Secret, so these names are never issued into it. " +
			"A Warn if it is not known which of the two has it.",
		advice: "give each certificate a Secret of its own",
	})
	SolvedExternally = declare("SolvedExternally", facts{
		verdicts: notApplicable, who: Platform,
		meaning: "Knative, or a controller that the policy declares, routes the challenges.",
	})
	NoGatewaySolver = declare("NoGatewaySolver", facts{
		verdicts: notApplicable, who: Platform,
		meaning: "The solver uses DNS-01, or an Ingress with no fault in sight.",
	})
	ConflictingOverrides = declare("ConflictingOverrides", facts{
		verdicts: failOrWarn, who: Tenant, traits: OfSolver | OfRequest,
		meaning: "The Certificate overrides the solver's Ingress in more than one way, and cert-manager takes only one. " +
			"A Warn if it overrides only the name or only the kind of the route's parent.",
		advice: "correct the overriding annotations",
	})
	IngressNotFound = declare("IngressNotFound", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfIssuer | OfRequest,
		meaning: "The solver edits a named Ingress, and the Certificate's namespace has none of that name.",
		advice:  "create the Ingress, or have the solver name a class",
	})
	IngressNotServed = declare("IngressNotServed", facts{
		verdicts: warn, who: Platform,
		meaning: "The solver's Ingress will probably be served by no controller, or not where the name points.",
		advice:  "give the solver the class that serves the name, or have it edit that Ingress in place",
	})
	OwnerFallback = declare("OwnerFallback", facts{
		verdicts: warn, who: Platform,
		meaning: "None of the issuer's parents exists, but the Certificate's own Gateway accepts the route.",
		advice:  "correct the solver's parentRefs",
	})
	GatewayNotFound = declare("GatewayNotFound", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfRoute,
		meaning: "The solver attaches its route to a Gateway that this cluster does not have.",
		advice:  "create the solver's Gateway, or issue these on the control plane",
	})
	NoMatchingParent = declare("NoMatchingParent", facts{
		verdicts: failOrWarn, who: Platform, traits: OfSolver | OfRoute,
		meaning: "No listener has the sectionName and port that the solver names. A Warn if Traefik would attach the route.",
		advice:  "correct sectionName or port in the solver's parentRefs",
	})
	NotAllowedByListeners = declare("NotAllowedByListeners", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfRoute,
		meaning: "No listener takes HTTPRoutes from the Certificate's namespace, or the Gateway does not allow the ListenerSet.",
		advice:  "widen allowedRoutes or allowedListeners on the solver's Gateway",
	})
	NoMatchingListenerHostname = declare("NoMatchingListenerHostname", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfRoute,
		meaning: "No listener covers the name. An IP address needs a listener with no hostname.",
		advice:  "give the solver's Gateway an HTTP listener for the name",
	})
	NoHTTPListener = declare("NoHTTPListener", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfRoute,
		meaning: "Only HTTPS listeners accept the route, and nothing shows that a request could reach them.",
		advice:  "give the solver's Gateway an HTTP listener for the name",
	})
	UnsupportedParent = declare("UnsupportedParent", facts{
		verdicts: unknown, who: Platform, traits: OfRoute | Inconclusive,
		meaning: "The route's parent, or its listener's protocol, is of a kind that certfence does not know.",
	})
	HTTPSOnly = declare("HTTPSOnly", facts{
		verdicts: warn, who: Platform, traits: OfRoute,
		meaning: "Only HTTPS listeners accept the route. It issues if plain HTTP is redirected to them.",
		advice:  "have the solver name an HTTP listener that accepts its routes",
	})
	GatewayNotReady = declare("GatewayNotReady", facts{
		verdicts: warn, who: Platform, traits: OfRoute,
		meaning: "The Gateway would accept the route, but no controller has taken it up, " +
			"or its HTTP listener reports itself invalid.",
		advice: "read the Gateway's status, and check its class and controller",
	})
	ListenerMayNotServe = declare("ListenerMayNotServe", facts{
		verdicts: warn, who: Platform, traits: OfRoute,
		meaning: "Only some implementations serve the route: a more specific listener has the name, " +
			"listeners conflict on the port, or from: Selector has no selector.",
		advice: "correct the listeners of the solver's Gateway",
	})
	Attachable = declare("Attachable", facts{
		verdicts: pass, who: Platform, traits: OfRoute,
		meaning: "An HTTP listener accepts the route, on whatever port.",
	})
	SecretPropagated = declare("SecretPropagated", facts{
		verdicts: failOrWarn, who: Platform, traits: OfIssuerChoice,
		meaning: "Issuing here would overwrite a Secret that Karmada or another copier delivers. " +
			"A Warn if the Secret has another copier's mark, and it is not known who writes its certificate.",
		advice: "issue each name in one cluster only",
	})
)
