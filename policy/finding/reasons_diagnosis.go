package finding

// Reasons that a diagnosis gives, from what has happened or from the whole fleet.
var (
	ControllerDown = declare("ControllerDown", facts{
		verdicts: fail, who: Platform,
		meaning: "cert-manager's Deployment has no ready replica, so nothing is issued or renewed.",
		advice:  "get cert-manager running",
	})
	ReissueLoop = declare("ReissueLoop", facts{
		verdicts: fail, who: Platform,
		meaning: "The Certificate has far more revisions than its age and lifetime explain, and has just gained one.",
		advice:  "stop what the message names from starting each new issuance",
	})
	NotApproved = declare("NotApproved", facts{
		verdicts: fail, who: Platform,
		meaning: "The CertificateRequest stays neither approved nor denied, so no issuer signs it.",
		advice:  "get an approver to decide on the issuer's requests",
	})
	RequestBlocked = declare("RequestBlocked", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "A restored or surplus CertificateRequest is in the way of the next one. A Warn until that is due.",
		advice:  "delete the CertificateRequest that the message names",
	})
	IssuerNotReady = declare("IssuerNotReady", facts{
		verdicts: fail, who: Platform, traits: OfIssuer,
		meaning: "The issuer says that it is not Ready, so no order is placed.",
		advice:  "fix what the issuer's status reports",
	})
	IssuanceFailed = declare("IssuanceFailed", facts{
		verdicts: fail, who: Platform, traits: Symptom,
		meaning: "The last attempt failed, and no check says why. The message quotes the error.",
		advice:  "fix what the error reports, then renew the certificate",
	})
	RateLimited = declare("RateLimited", facts{
		verdicts: fail, who: Platform,
		meaning: "The CA has refused the order for one of its rate limits.",
		advice:  "wait until the CA accepts orders again, and stop whatever repeats them",
	})
	ChallengeNotPresented = declare("ChallengeNotPresented", facts{
		verdicts: fail, who: Platform, traits: OfIssuer,
		meaning: "cert-manager keeps failing to publish the challenge.",
		advice:  "fix what the error reports",
	})
	StaleChallenge = declare("StaleChallenge", facts{
		verdicts: fail, who: Platform,
		meaning: "A dead or orphaned Challenge blocks the name.",
		advice:  "delete what the message names, and cert-manager starts again",
	})
	RouteNotAccepted = declare("RouteNotAccepted", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "The Gateway implementation refuses the solver's HTTPRoute. A Warn if none has answered.",
		advice:  "read the route's status, and correct the Gateway or the solver",
	})
	SolverNotRunning = declare("SolverNotRunning", facts{
		verdicts: fail, who: Platform,
		meaning: "The solver's Pod does not start.",
		advice:  "fix what keeps the Pod from starting, usually in the solver's podTemplate",
	})
	SolverNotServed = declare("SolverNotServed", facts{
		verdicts: warn, who: Platform,
		meaning: "The edge's controller is down, or it has not set up the solver's Gateway or Ingress.",
		advice:  "get the Gateway or Ingress served",
	})
	SolverAddressDiffers = declare("SolverAddressDiffers", facts{
		verdicts: warn, who: Platform,
		meaning: "The solver's Gateway or Ingress is at one address, and the name at another.",
		advice:  "have the solver use the Gateway or Ingress that the name points at",
	})
	RedirectedToHTTPS = declare("RedirectedToHTTPS", facts{
		verdicts: warn, who: Platform,
		meaning: "cert-manager's self-check was redirected to HTTPS, and failed there.",
		advice:  "exempt /.well-known/acme-challenge/ from the redirect",
	})
	SelfCheckBlocked = declare("SelfCheckBlocked", facts{
		verdicts: warn, who: Platform,
		meaning: "Public DNS is right, yet cert-manager cannot connect to the name or see its TXT record.",
		advice:  "look for hairpin NAT, PROXY protocol or split-horizon DNS between cert-manager and the name",
	})
	RecordNotPublic = declare("RecordNotPublic", facts{
		verdicts: warn, who: Platform, traits: OfIssuer,
		meaning: "The TXT record was written, and public DNS does not have it.",
		advice:  "have the solver write to the zone that public DNS serves",
	})
	KnownIssue = declare("KnownIssue", facts{
		verdicts: warn, who: Platform,
		meaning: "A release or a setting of cert-manager, or of the edge, is known to fail in this way.",
		advice:  "make the upgrade or the change that the message names",
	})
	RenewalOverdue = declare("RenewalOverdue", facts{
		verdicts: warn, who: Platform, traits: Symptom,
		meaning: "The renewal time is long past, and no other reason says why.",
		advice:  "clear what holds the renewal up, or else check that cert-manager is running",
	})
	WaitingForSlot = declare("WaitingForSlot", facts{
		verdicts: warn, who: Platform,
		meaning: "No check fails, but cert-manager has not started on the Challenge, usually as others hold all its slots.",
		advice:  "clear the Challenges that hold the slots",
	})
	SecretNotIssued = declare("SecretNotIssued", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "No cluster issues the Secret of a listener, its cert-manager annotation is obsolete or misspelt, " +
			"or an annotated Ingress has no spec.tls. A Warn if the Secret may exist.",
		advice: "have cert-manager issue the Secret, or see that something else renews it",
	})
	SecretNotPropagated = declare("SecretNotPropagated", facts{
		verdicts: fail, who: Platform,
		meaning: "The control plane issues the Secret, but nothing sends it to the member, " +
			"or the member has one of its own in the way.",
		advice: "propagate the Secrets along with their Gateways and Ingresses",
	})
	DeliveryStopped = declare("DeliveryStopped", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "The Secret's Work is suspended, failing or has outlived its policy, so renewals do not reach the member.",
		advice:  "restore the Secret's propagation",
	})
	IssuedTwice = declare("IssuedTwice", facts{
		verdicts: warn, who: Platform,
		meaning: "More than one cluster asks an ACME CA for the name, and their orders share its rate limits.",
		advice:  "issue each name in one cluster only",
	})
	NoCertificate = declare("NoCertificate", facts{
		verdicts: warn, who: Platform,
		meaning: "Nothing asks for a certificate for the name.",
		advice:  "annotate its Gateway or Ingress with an issuer, or create a Certificate",
	})
	Unexplained = declare("Unexplained", facts{
		verdicts: unknown, who: Platform, traits: Symptom,
		meaning: "No check fails, yet the certificate is overdue. The message quotes cert-manager.",
		advice:  `follow one with "certfence explain HOSTNAME"`,
	})
)
