package policy

// A reasonRow holds the general facts about a reason. A test checks that docs/reasons.md matches the rows.
type reasonRow struct {
	reason Reason
	// verdicts has the worst first.
	verdicts        []Verdict
	who             Actor
	meaning, advice string
}

var (
	fail          = []Verdict{Fail}
	failOrWarn    = []Verdict{Fail, Warn}
	warn          = []Verdict{Warn}
	unknown       = []Verdict{Unknown}
	pass          = []Verdict{Pass}
	notApplicable = []Verdict{NotApplicable}
)

var sharedReasons = []reasonRow{
	{NotACME, notApplicable, Platform,
		"The issuer is of another API group, or is a CA, self-signed or Vault one.", ""},
	{NotSynced, unknown, Platform,
		"The cluster could not be read.",
		"restore the CRD, permission or API server that the message names"},
	{IssuerNotFound, unknown, Platform,
		"The issuer does not exist, though it may still arrive.",
		"create the issuer, or correct the reference to it"},
	{TooManyNames, unknown, Tenant,
		"The Certificate has more names than certfence judges.",
		"split the certificate"},
	{PreAuthorized, notApplicable, Platform,
		"The CA validates domains beforehand, so the order needs no challenge.", ""},
	{NoSolver, fail, Platform,
		"No solver of the issuer matches the name.",
		"add a solver for the name to the issuer"},
	{WildcardNeedsDNS01, fail, Platform,
		"Only HTTP-01 solvers match a wildcard, and a CA validates wildcards by DNS-01 alone.",
		"add a DNS-01 solver to the issuer, or list the names one by one"},
	{Unrendered, unknown, Platform,
		"The verdict depends on a name, selector or reference that still holds a variable or a template.",
		"render the manifests, and check the result"},
}

var topologyReasons = []reasonRow{
	{IssuedByControlPlane, fail, Platform,
		"The policy reserves this issuer for the control plane.",
		"issue each name in one cluster only"},
	{ShimRefuses, fail, Tenant,
		"The Gateway or Ingress asks for a certificate in a form that cert-manager refuses, so no Certificate is made.",
		"correct the annotations or TLS settings of the Gateway or Ingress"},
	{SecretTaken, failOrWarn, Tenant,
		"Another Certificate has the Secret, so these names are never issued into it. " +
			"A Warn if it is not known which of the two has it.",
		"give each certificate a Secret of its own"},
	{SolvedExternally, notApplicable, Platform,
		"Knative, or a controller that the policy declares, routes the challenges.", ""},
	{NoGatewaySolver, notApplicable, Platform,
		"The solver uses DNS-01, or an Ingress with no fault in sight.", ""},
	{ConflictingOverrides, fail, Tenant,
		"The Certificate overrides the solver's Ingress in more than one way, and cert-manager takes only one.",
		"keep one of the overriding annotations"},
	{IngressNotFound, fail, Platform,
		"The solver edits a named Ingress, and the Certificate's namespace has none of that name.",
		"create the Ingress, or have the solver name a class"},
	{IngressNotServed, warn, Platform,
		"The solver's Ingress will probably be served by no controller, or not where the name points.",
		"give the solver the class that serves the name, or have it edit that Ingress in place"},
	{OwnerFallback, warn, Platform,
		"None of the issuer's parents exists, but the Certificate's own Gateway accepts the route.",
		"correct the solver's parentRefs"},
	{GatewayNotFound, fail, Platform,
		"The solver attaches its route to a Gateway that this cluster does not have.",
		"create the solver's Gateway, or issue these on the control plane"},
	{NoMatchingParent, failOrWarn, Platform,
		"No listener has the sectionName and port that the solver names. A Warn if Traefik would attach the route.",
		"correct sectionName or port in the solver's parentRefs"},
	{NotAllowedByListeners, fail, Platform,
		"No listener takes HTTPRoutes from the Certificate's namespace, or the Gateway does not allow the ListenerSet.",
		"widen allowedRoutes or allowedListeners on the solver's Gateway"},
	{NoMatchingListenerHostname, fail, Platform,
		"No listener covers the name. An IP address needs a listener with no hostname.",
		"give the solver's Gateway an HTTP listener for the name"},
	{NoHTTPListener, fail, Platform,
		"Only HTTPS listeners accept the route, and nothing shows that a request could reach them.",
		"give the solver's Gateway an HTTP listener for the name"},
	{UnsupportedParent, unknown, Platform,
		"The route's parent, or its listener's protocol, is of a kind that certfence does not know.", ""},
	{HTTPSOnly, warn, Platform,
		"Only HTTPS listeners accept the route. It issues if plain HTTP is redirected to them.",
		"have the solver name an HTTP listener that accepts its routes"},
	{GatewayNotReady, warn, Platform,
		"The Gateway would accept the route, but no controller has taken it up, " +
			"or its HTTP listener reports itself invalid.",
		"read the Gateway's status, and check its class and controller"},
	{Attachable, pass, Platform,
		"An HTTP listener accepts the route, on whatever port.", ""},
	{SecretPropagated, fail, Platform,
		"Issuing here would overwrite a Secret that Karmada delivers.",
		"issue each name in one cluster only"},
}

var preflightReasons = []reasonRow{
	{AtEdge, pass, Platform,
		"The name leads to the edge.", ""},
	{NotForbidden, pass, Platform,
		"The name is validated by DNS-01, and its records are in order.", ""},
	{PointsElsewhere, fail, Tenant,
		"The name's addresses are not the platform's.",
		"correct the name's DNS record"},
	{NoSuchName, fail, Tenant,
		"The name does not exist in DNS. For DNS-01 at a cloud provider, its domain is not registered.",
		"create the name's DNS record"},
	{NoAddress, fail, Tenant,
		"The name exists, but has no A or AAAA record.",
		"add an address record for the name"},
	{DanglingCNAME, fail, Tenant,
		"The name is an alias of one that does not exist.",
		"correct the name's CNAME record"},
	{CNAMELoop, fail, Tenant,
		"The aliases of the name, or of its _acme-challenge, form a loop.",
		"correct one of the CNAME records"},
	{ReservedAddress, fail, Tenant,
		"The name has only addresses that a public CA never dials.",
		"point the name at a public address, or use a private CA"},
	{DNSSECBogus, fail, Tenant,
		"The name's DNSSEC signatures do not validate.",
		"sign the zone again, or correct its DS record at the registrar"},
	{CAAForbids, fail, Tenant,
		"A CAA record excludes this CA, method or account.",
		"allow the CA in the CAA records"},
	{InvalidName, fail, Tenant,
		"No public CA accepts the name.",
		"correct the name, or use a private CA"},
	{RedundantName, fail, Tenant,
		"A wildcard in the same certificate covers the name, and the CA refuses such an order.",
		"remove one of the two names"},
	{InvalidRequest, fail, Tenant,
		"cert-manager itself refuses the request, as when the common name is not among the names.",
		"correct what the certificate asks for"},
	{RefusedByCA, fail, Tenant,
		"The CA refuses such a request: too many names, or a key, profile or field that it does not take.",
		"ask only for what the CA issues"},
	{CAClosed, warn, Platform,
		"The CA is known to have stopped issuing.",
		"move the issuer to another CA"},
	{RenewsTooOften, warn, Tenant,
		"Renewals come faster than the CA's limit for one set of names allows.",
		"renew later in the certificate's life"},
	{ChallengeAliasIgnored, failOrWarn, Platform,
		"_acme-challenge is an alias, and the solver does not follow aliases. " +
			"A Warn with providers where that can still work.",
		"set cnameStrategy: Follow on the solver, or have the alias removed"},
	{ChallengeAliasElsewhere, warn, Platform,
		"The solver follows aliases, and a wildcard's alias leads it into another domain.",
		"use a solver without cnameStrategy: Follow for the name, or give _acme-challenge an alias of its own"},
	{OtherDNSProvider, warn, Platform,
		"Every name server of the zone belongs to a provider other than the solver's.",
		"use a solver for the zone's provider, or delegate _acme-challenge to a zone that the solver can write"},
	{PartlyElsewhere, warn, Tenant,
		"Only some of the name's addresses are the platform's. The CA may pick any, and tries IPv6 first.",
		"remove the name's other addresses"},
	{BehindProxy, warn, Tenant,
		"The name leads to a proxy that the policy declares.",
		"have the proxy pass /.well-known/acme-challenge/ on"},
	{ResolversDisagree, warn, Tenant,
		"A fault shows at some resolvers only.",
		"wait for caches to expire, and check that the zone's servers agree"},
	{LookupFailed, unknown, Platform,
		"A lookup ended in SERVFAIL, REFUSED or a timeout.",
		"check the resolvers and the zone's name servers"},
	{Pending, unknown, Platform,
		"DNS did not answer within the budget. The leader finishes the check.", ""},
	{EdgeUnknown, unknown, Platform,
		"There is no edge to compare the name with.",
		"set preflight.edge, or give --edge-address or --edge-hostname"},
	{PrivateView, unknown, Platform,
		"The name is outside the public suffixes, our resolvers do not know it, and the CA may see other DNS.",
		"declare the CA in preflight.authorities, with its resolvers"},
	{CAAAccountUnknown, unknown, Platform,
		"A CAA record names an account, and the issuer has not registered one yet.",
		"wait for the issuer to register"},
}

var commandReasons = []reasonRow{
	{IssuerNotReady, fail, Platform,
		"The issuer says that it is not Ready, so no order is placed.",
		"fix what the issuer's status reports"},
	{IssuanceFailed, fail, Platform,
		"The last attempt failed, and no check says why. The message quotes the error.",
		"fix what the error reports, then renew the certificate"},
	{RateLimited, fail, Platform,
		"The CA has refused the order for one of its rate limits.",
		"wait until the CA accepts orders again, and stop whatever repeats them"},
	{ChallengeNotPresented, fail, Platform,
		"cert-manager has failed for 5 minutes to publish the challenge.",
		"fix what the error reports"},
	{StaleChallenge, fail, Platform,
		"A dead or orphaned Challenge blocks the name.",
		"delete what the message names, and cert-manager starts again"},
	{RouteNotAccepted, failOrWarn, Platform,
		"The Gateway implementation refuses the solver's HTTPRoute. A Warn if none has answered.",
		"read the route's status, and correct the Gateway or the solver"},
	{SolverNotRunning, fail, Platform,
		"The solver's Pod does not start.",
		"fix what keeps the Pod from starting, usually in the solver's podTemplate"},
	{SolverAddressDiffers, warn, Platform,
		"The solver's Gateway or Ingress is at one address, and the name at another.",
		"have the solver use the Gateway or Ingress that the name points at"},
	{RedirectedToHTTPS, warn, Platform,
		"cert-manager's self-check was redirected to HTTPS, and failed there.",
		"exempt /.well-known/acme-challenge/ from the redirect"},
	{SelfCheckBlocked, warn, Platform,
		"Public DNS is right, yet cert-manager cannot connect to the name or see its TXT record.",
		"look for hairpin NAT, PROXY protocol or split-horizon DNS between cert-manager and the name"},
	{RecordNotPublic, warn, Platform,
		"The TXT record was written, and public DNS does not have it.",
		"have the solver write to the zone that public DNS serves"},
	{RenewalOverdue, warn, Platform,
		"The renewal time is long past, and nothing says why.",
		"check that cert-manager is running, and read its log"},
	{WaitingForSlot, warn, Platform,
		"No check fails, but other Challenges have held all of cert-manager's slots for 5 minutes.",
		"clear the Challenges that hold the slots"},
	{SecretNotIssued, failOrWarn, Platform,
		"No cluster issues the Secret of a listener, its cert-manager annotation is obsolete or misspelt, " +
			"or an annotated Ingress has no spec.tls. A Warn if the Secret may exist.",
		"have cert-manager issue the Secret, or see that something else renews it"},
	{SecretNotPropagated, fail, Platform,
		"The control plane issues the Secret, but nothing sends it to the member, " +
			"or the member has one of its own in the way.",
		"propagate the Secrets along with their Gateways and Ingresses"},
	{DeliveryStopped, failOrWarn, Platform,
		"The Secret's Work is suspended, failing or has outlived its policy, so renewals do not reach the member.",
		"restore the Secret's propagation"},
	{IssuedTwice, warn, Platform,
		"More than one cluster asks an ACME CA for the name, and their orders share its rate limits.",
		"issue each name in one cluster only"},
	{NoCertificate, warn, Platform,
		"Nothing asks for a certificate for the name.",
		"annotate its Gateway or Ingress with an issuer, or create a Certificate"},
	{Unexplained, unknown, Platform,
		"No check fails, yet it has not issued in 5 minutes. The message quotes cert-manager.",
		`follow one with "certfence explain HOSTNAME"`},
}

var reasonRows = indexReasons(sharedReasons, topologyReasons, preflightReasons, commandReasons)

func indexReasons(groups ...[]reasonRow) map[Reason]*reasonRow {
	index := map[Reason]*reasonRow{}
	for _, rows := range groups {
		for i := range rows {
			index[rows[i].reason] = &rows[i]
		}
	}
	return index
}

func (r Reason) row() *reasonRow {
	if row := reasonRows[r]; row != nil {
		return row
	}
	return &reasonRow{verdicts: unknown, who: Platform}
}
