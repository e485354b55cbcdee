package finding

// Reasons of the preflight check.
var (
	AtEdge = declare("AtEdge", facts{
		verdicts: pass, who: Platform,
		meaning: "The name leads to the edge.",
	})
	NotForbidden = declare("NotForbidden", facts{
		verdicts: pass, who: Platform,
		meaning: "The name is validated by DNS-01, and its records are in order.",
	})
	PointsElsewhere = declare("PointsElsewhere", facts{
		verdicts: fail, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The name's addresses are not the platform's.",
		advice:  "correct the name's DNS record",
	})
	NoSuchName = declare("NoSuchName", facts{
		verdicts: failOrWarn, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The name does not exist in DNS. For DNS-01 at a cloud provider, its domain is not registered.",
		advice:  "create the name's DNS record",
	})
	NoAddress = declare("NoAddress", facts{
		verdicts: fail, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The name exists, but has no A or AAAA record.",
		advice:  "add an address record for the name",
	})
	DanglingCNAME = declare("DanglingCNAME", facts{
		verdicts: fail, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The name is an alias of one that does not exist.",
		advice:  "correct the name's CNAME record",
	})
	CNAMELoop = declare("CNAMELoop", facts{
		verdicts: fail, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The aliases of the name, or of its _acme-challenge, form a loop.",
		advice:  "correct one of the CNAME records",
	})
	ReservedAddress = declare("ReservedAddress", facts{
		verdicts: fail, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The name has only addresses that a public CA never dials.",
		advice:  "point the name at a public address, or use a private CA",
	})
	DNSSECBogus = declare("DNSSECBogus", facts{
		verdicts: fail, who: Tenant, traits: OfChallenge | OfDNS,
		meaning: "The name's DNSSEC signatures do not validate.",
		advice:  "sign the zone again, or correct its DS record at the registrar",
	})
	CAAForbids = declare("CAAForbids", facts{
		verdicts: failOrWarn, who: Tenant, traits: OfDNS,
		meaning: "A CAA record excludes this CA, method or account. A Warn if it may name the account's parent.",
		advice:  "allow the CA in the CAA records",
	})
	InvalidName = declare("InvalidName", facts{
		verdicts: failOrWarn, who: Tenant, traits: OfDNS,
		meaning: "No public CA accepts the name. A Warn if only the list of public suffixes says so.",
		advice:  "correct the name, or use a private CA",
	})
	RedundantName = declare("RedundantName", facts{
		verdicts: fail, who: Tenant, traits: OfRequest,
		meaning: "A wildcard in the same certificate covers the name, and the CA refuses such an order.",
		advice:  "remove one of the two names",
	})
	InvalidRequest = declare("InvalidRequest", facts{
		verdicts: fail, who: Tenant, traits: OfRequest,
		meaning: "cert-manager itself refuses the request, as when the common name is not among the names.",
		advice:  "correct what the certificate asks for",
	})
	RefusedByCA = declare("RefusedByCA", facts{
		verdicts: fail, who: Tenant, traits: OfRequest,
		meaning: "The CA refuses such a request: too many names, or a key, profile or field that it does not take.",
		advice:  "ask only for what the CA issues",
	})
	CAClosed = declare("CAClosed", facts{
		verdicts: warn, who: Platform,
		meaning: "The CA is known to have stopped issuing.",
		advice:  "move the issuer to another CA",
	})
	RenewsTooOften = declare("RenewsTooOften", facts{
		verdicts: warn, who: Tenant, traits: OfRequest,
		meaning: "Renewals come faster than the CA's limit for one set of names allows.",
		advice:  "renew later in the certificate's life",
	})
	ChallengeAliasIgnored = declare("ChallengeAliasIgnored", facts{
		verdicts: failOrWarn, who: Platform, traits: OfChallenge | OfIssuer | OfRecord | OfDNS,
		meaning: "_acme-challenge is an alias, and the solver does not follow aliases. " +
			"A Warn with providers where that can still work.",
		advice: "set cnameStrategy: Follow on the solver, or have the alias removed",
	})
	ChallengeAliasElsewhere = declare("ChallengeAliasElsewhere", facts{
		verdicts: warn, who: Platform, traits: OfIssuer | OfRecord,
		meaning: "The solver follows aliases, and a wildcard's alias leads it into another domain.",
		advice:  "use a solver without cnameStrategy: Follow for the name, or give _acme-challenge an alias of its own",
	})
	OtherDNSProvider = declare("OtherDNSProvider", facts{
		verdicts: warn, who: Platform, traits: OfIssuer | OfRecord,
		meaning: "Every name server of the zone belongs to a provider other than the solver's.",
		advice:  "use a solver for the zone's provider, or delegate _acme-challenge to a zone that the solver can write",
	})
	PartlyElsewhere = declare("PartlyElsewhere", facts{
		verdicts: warn, who: Tenant,
		meaning: "Only some of the name's addresses are the platform's. The CA may pick any, and tries IPv6 first.",
		advice:  "remove the name's other addresses",
	})
	BehindProxy = declare("BehindProxy", facts{
		verdicts: warn, who: Tenant,
		meaning: "The name leads to a well-known CDN, or to a proxy that the policy declares.",
		advice:  "have the proxy pass /.well-known/acme-challenge/ on",
	})
	ResolversDisagree = declare("ResolversDisagree", facts{
		verdicts: warn, who: Tenant,
		meaning: "A fault shows at some resolvers only.",
		advice:  "wait for caches to expire, and check that the zone's servers agree",
	})
	LookupFailed = declare("LookupFailed", facts{
		verdicts: unknown, who: Platform,
		meaning: "A lookup ended in SERVFAIL, REFUSED or a timeout.",
		advice:  "check the resolvers and the zone's name servers",
	})
	Pending = declare("Pending", facts{
		verdicts: unknown, who: Platform,
		meaning: "DNS did not answer within the budget. The leader finishes the check.",
	})
	EdgeUnknown = declare("EdgeUnknown", facts{
		verdicts: unknown, who: Platform, traits: Inconclusive,
		meaning: "There is no edge to compare the name with.",
		advice:  "set preflight.edge, or give --edge-address or --edge-hostname",
	})
	PrivateView = declare("PrivateView", facts{
		verdicts: unknown, who: Platform, traits: Inconclusive,
		meaning: "The name is outside the public suffixes, our resolvers do not know it, and the CA may see other DNS.",
		advice:  "declare the CA in preflight.authorities, with its resolvers",
	})
	CAAAccountUnknown = declare("CAAAccountUnknown", facts{
		verdicts: unknown, who: Platform,
		meaning: "A CAA record names an account, and the issuer has not registered one yet.",
		advice:  "wait for the issuer to register",
	})
)
