package finding

// Reasons that both checks give.
var (
	NotACME = declare("NotACME", facts{
		verdicts: notApplicable, who: Platform,
		meaning: "The issuer is of another API group, or is a CA, self-signed or Vault one.",
	})
	NotSynced = declare("NotSynced", facts{
		verdicts: unknown, who: Platform, traits: Inconclusive,
		meaning: "The cluster could not be read.",
		advice:  "restore the CRD, permission or API server that the message names",
	})
	IssuerNotFound = declare("IssuerNotFound", facts{
		verdicts: []Verdict{Unknown, Fail}, who: Platform, traits: Blocking,
		meaning: "The issuer does not exist. It may still arrive, so this is never acted on, " +
			"and is a Fail only in the commands.",
		advice: "create the issuer, or correct the reference to it",
	})
	TooManyNames = declare("TooManyNames", facts{
		verdicts: unknown, who: Tenant,
		meaning: "The Certificate has more names than certfence evaluates.",
		advice:  "split the certificate",
	})
	PreAuthorized = declare("PreAuthorized", facts{
		verdicts: notApplicable, who: Platform,
		meaning: "The CA validates domains beforehand, so the order needs no challenge.",
	})
	NoSolver = declare("NoSolver", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfChallenge | OfIssuer | OfRequest | OfIssuerChoice,
		meaning: "No solver of the issuer matches the name.",
		advice:  "add a solver for the name to the issuer",
	})
	WildcardNeedsDNS01 = declare("WildcardNeedsDNS01", facts{
		verdicts: fail, who: Platform, traits: OfSolver | OfChallenge | OfIssuer | OfRequest | OfIssuerChoice,
		meaning: "Only HTTP-01 solvers match a wildcard, and a CA validates wildcards by DNS-01 alone.",
		advice:  "add a DNS-01 solver to the issuer, or list the names one by one",
	})
	Unrendered = declare("Unrendered", facts{
		verdicts: unknown, who: Platform,
		meaning: "The verdict depends on a name, selector or reference that still holds a variable or a template.",
		advice:  "render the manifests, and check the result",
	})
)
