package finding

// Reasons that a diagnosis gives, from the certificate that a Secret holds.
var (
	Expired = declare("Expired", facts{
		verdicts: fail, who: Platform, traits: Symptom,
		meaning: "The certificate has expired, whatever Ready says, and no other Fail says why.",
		advice:  "renew or replace the certificate",
	})
	NotRenewed = declare("NotRenewed", facts{
		verdicts: warn, who: Platform,
		meaning: "The certificate is in the last sixth of its life, and nothing in sight will renew it.",
		advice:  "replace the certificate before it expires, or have cert-manager renew it",
	})
	NameNotCovered = declare("NameNotCovered", facts{
		verdicts: warn, who: Platform,
		meaning: "No certificate of the listener or Ingress is for its hostname.",
		advice:  "add the name to the certificate, or serve another Secret",
	})
	StaleCopy = declare("StaleCopy", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "A copy of a Secret is missing, or has been behind its source for 15 minutes. " +
			"A Warn if the source is a guess.",
		advice: "get the Secret copied from its source again",
	})
	CAExpiring = declare("CAExpiring", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "The CA that signed the certificate has expired. A Warn if it will before the certificate does.",
		advice:  "renew the CA unless that is done, and then each certificate that it signed",
	})
	CAReplaced = declare("CAReplaced", facts{
		verdicts: warn, who: Platform,
		meaning: "The CA issuer has a new key, so peers that trust only the new CA refuse the certificate.",
		advice:  "renew the certificates that the old key signed",
	})
	SecretRefused = declare("SecretRefused", facts{
		verdicts: fail, who: Platform,
		meaning: "The Secret holds a certificate, and the listener's status has said for 5 minutes that it cannot use it.",
		advice:  "fix what the listener's status reports",
	})
	NotReloaded = declare("NotReloaded", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "A Pod that mounts the Secret has run since before the renewal, and may serve the old certificate. " +
			"A Fail if it has had tls.crt by subPath for a whole lifetime.",
		advice: "restart the Pods, and have them reload or restart at each renewal",
	})
	InvalidCertificate = declare("InvalidCertificate", facts{
		verdicts: failOrWarn, who: Platform,
		meaning: "The Secret's tls.crt holds no PEM certificate. A Warn if it cannot be parsed, or is not valid yet.",
		advice:  "put the certificate and its chain in tls.crt, as PEM",
	})
)
