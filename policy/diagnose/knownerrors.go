package diagnose

import (
	"regexp"
	"slices"
	"strings"
)

// A class is the step of an issuance at which an error arises.
type class int

const (
	// limited is a refusal for one of the CA's rate limits. Its cure names the limit.
	limited class = iota + 1
	// unregistered keeps an issuer from being Ready.
	unregistered
	// refused ends an attempt.
	refused
	// unpresented keeps a Challenge from being published.
	unpresented
	// redirected is a self-check that left plain HTTP.
	redirected
	// unreachable is a self-check that got no answer.
	unreachable
	// misanswered is a self-check that got the wrong answer.
	misanswered
	// unseen is a self-check that could not ask for the TXT record.
	unseen
	// stalled keeps an attempt from starting, or a request from being signed.
	stalled
	// unsigned is an error of an issuer that is not ACME, at whichever step.
	unsigned
	// ownersFault is a refusal that only the name's owner can cure. Its cure is worded for them.
	ownersFault
)

// A knownError is a text of cert-manager, Go, an API server or a CA, with what usually cures it.
type knownError struct {
	class class
	// texts are alternatives, and are matched in any case.
	texts []string
	cure  string
}

const (
	pausedText = "temporarily prevented from requesting certificates"
	limitType  = "error:rateLimited"

	duplicateLimit = "too many certificates for this set of names"
)

// knownErrors has the more specific texts of each class first. An error that is not here is still quoted.
var knownErrors = []knownError{
	{limited, []string{pausedText}, "the account is paused after many failed validations"},
	{limited, []string{"for this exact set of", "exact set of domains"}, duplicateLimit},
	{limited, []string{"too many certificates"}, "too many certificates for this registered domain"},
	{limited, []string{"too many failed authorizations"}, "too many failed validations of this name"},
	{limited, []string{"too many currently pending authorizations"}, "too many pending validations"},
	{limited, []string{"too many new orders"}, "too many new orders from this account"},
	{limited, []string{"too many new registrations", "too many registrations"},
		"too many new accounts from this address"},
	{limited, []string{"is over quota"}, "the account is over its quota"},
	{limited, []string{limitType, ": 429 ", "429 Too Many Requests"}, "it is over a rate limit"},

	{unregistered, []string{"invalidContact", "invalidEmail", "contact email"},
		"set spec.acme.email to a real address"},
	{unregistered, []string{"externalAccountRequired", "External Account Binding", "externalAccountBinding"},
		"give the issuer a valid externalAccountBinding, with its key in base64url"},
	{unregistered, []string{"x509:"},
		"give the issuer a caBundle that trusts the ACME server, or the proxy in front of it"},
	{unregistered, []string{"dial tcp", "i/o timeout", "deadline exceeded", "no such host", "proxyconnect"},
		"let cert-manager's Pod resolve and reach the server: check cluster DNS, egress rules and proxy settings"},
	{unregistered, []string{"v1 endpoint", "invalid character", "not an RFC 8555", "unsupported protocol scheme",
		": 404", "404 page", "404 not found", "nonce not found"},
		"set spec.acme.server to the CA's ACME v2 directory, and check that no proxy answers in its place"},
	{unregistered, []string{"private key is invalid", "not of type RSA", "deactivated"}, newAccountCure},
	{unregistered, []string{"does not have key", "not found in secret"}, secretKeyCure},
	{unregistered, []string{`secret "`, `secrets "`, "secret was not found"}, secretCure},

	{refused, []string{"error:caa", "CAA record for", "looking up CAA"},
		"correct the name's CAA records, or the name servers that fail to answer for them"},
	{refused, []string{"During secondary validation"},
		"the CA validates from several countries, so lift any block by region or address"},
	{refused, []string{
		"likely firewall problem", "Connection refused", "Network unreachable", "Connection reset by peer",
	}, "open port 80 of the name's addresses, IPv6 included, to the whole internet"},
	{refused, []string{"Incorrect TXT record", "No TXT record found", "looking up TXT"},
		"the CA saw other DNS than cert-manager did: check that every public name server has the record, " +
			"and set --dns01-recursive-nameservers-only with public resolvers"},
	{refused, []string{"error:dns", "DNS problem", "no valid A records"}, "correct the name's public DNS"},
	{refused, []string{
		"error:tls", "only speaks HTTP", "Redirect loop", "Too many redirects", "Too many hops",
		"disallowed redirect", "Invalid Location header", "invalid port", "invalid host", "invalid protocol scheme",
	}, "serve /.well-known/acme-challenge/ over plain HTTP, with no redirect"},
	{refused, []string{"speaking HTTP/2 over HTTP"}, "have port 80 of the name accept HTTP/1.1"},
	{refused, []string{"may be slow or overloaded"},
		"the CA connects but gets no answer in time; check the load balancer's backends, and any filter before them"},
	{refused, []string{"Invalid response from", "Non-200 status code",
		"key authorization file from the server did not match"},
		"the CA reached another server than cert-manager did: check the name's public A and AAAA records, " +
			"and any proxy or firewall"},
	{refused, []string{"error:connection"}, "make port 80 of the name answer from the internet"},
	{refused, []string{"CN was longer than", "short enough to fit in CN"},
		"add a name of at most 64 bytes, and make it the common name"},
	{refused, []string{"error:rejectedIdentifier"}, "remove the name that the CA refuses, or use another CA"},
	{refused, []string{"error:badCSR", "error:badPublicKey"}, "change the key or the fields that the CA refuses"},
	{refused, []string{"commonName that is not present"}, "list the common name among the DNS names, or remove it"},
	{refused, []string{"accountDoesNotExist", "Account is not valid", "KeyID header contained an invalid account"},
		newAccountCure},
	{refused, []string{"orderNotReady", "No order for ID", "No such authorization", "Expired authorization",
		"No such challenge"},
		"the CA has dropped the order, so delete the CertificateRequest to place a new one"},
	{refused, []string{"No policy approved", "denied by"}, "change the request or the approver's policy"},

	{unpresented, []string{"2 or more references to the same parent"},
		"cert-manager adds the Certificate's own Gateway to the route; " +
			"give the solver's parentRef a kind and a namespace, or leave parentRefs out"},
	{unpresented, []string{"ingressClassName and class cannot be set", "can not be set when the class field"},
		"give the solver's Ingress its class in one way only"},
	{unpresented, []string{"failed calling webhook"},
		"repair that admission webhook, which must accept the solver's objects"},
	{unpresented, []string{"exceeded quota", "failed quota", "usage per Container", "usage per Pod"},
		"make room in the namespace's quota or limits, or set the solver's resources or serviceType: ClusterIP"},
	{unpresented, []string{"violates PodSecurity", "security context constraint", "PodSecurityPolicy"},
		"set a securityContext in the solver's podTemplate that the namespace allows"},
	{unpresented, []string{"denied the request", "denied request"},
		"exempt the solver's objects from that policy, or satisfy it in the solver's podTemplate or ingressTemplate"},
	{unpresented, []string{"cannot create resource"},
		"grant that permission to cert-manager's ServiceAccount; for a DNS webhook, " +
			"check that groupName is the one it was installed with"},
	{unpresented, []string{"cannot get resource"}, "grant that permission to the ServiceAccount that the error names"},
	{unpresented, []string{" is forbidden: ", " is invalid: "},
		"change what the API server objects to, usually in the solver's podTemplate"},
	{unpresented, []string{"could not find the requested resource", "currently unable to handle the request"},
		"check that the API is installed and available; " +
			"for a DNS webhook, check its APIService, groupName and solverName"},
	{unpresented, []string{"enable ambient credentials", "ClientID was omitted"},
		"give the solver credentials, or use a ClusterIssuer, which may use ambient ones"},
	{unpresented, []string{"account credentials not found for domain"}, "add the name to the acme-dns accounts Secret"},
	{unpresented, []string{"no EC2 IMDS role", "NoCredentialProviders", "WebIdentity", "AADSTS", "federated identity",
		"ManagedIdentityCredential", "default credentials", "authentication scopes"},
		"the cloud does not accept cert-manager's identity; check the solver's credentials, " +
			"or the workload identity of its ServiceAccount"},
	{unpresented, []string{"Missing Region", "MissingRegion"}, "set region in the route53 solver"},
	{unpresented, []string{"Invalid request headers", "Invalid format for"},
		"give an API token in apiTokenSecretRef, and only a global API key in apiKeySecretRef"},
	{unpresented, []string{"Too Many Requests", "Throttling", "Rate exceeded"},
		"the provider limits calls to its API; wait, or lower --max-concurrent-challenges"},
	{unpresented, []string{"is not permitted in zone"}, "correct or remove the solver's hostedZoneID"},
	{unpresented, []string{"contain a newline", "invalid header field value"},
		"store the credential without a trailing newline"},
	{unpresented, []string{"not found in secret", "no key ", "no data found in Secret"}, secretKeyCure},
	{unpresented, []string{`secret "`, `secrets "`}, secretCure},
	{unpresented, []string{"ingresses.networking.k8s.io", "ingress.networking.k8s.io"},
		"create the Ingress that the solver names in the Certificate's namespace, or have the solver name a class"},
	{unpresented, []string{
		"not found in Route 53", "Found no Zones for domain", "No matching GoogleCloud domain", "not found in AzureDNS",
		"not found for domain", "zone not found", "NoSuchHostedZone",
	}, "use credentials of the account that holds the zone; if cluster DNS shows a private zone, " +
		"set --dns01-recursive-nameservers"},
	{unpresented, []string{"SOA record", "Could not determine the zone"},
		"check the zone's name servers, and set --dns01-recursive-nameservers to public resolvers"},
	{unpresented, []string{"Found recursive CNAME record"}, "remove the loop of CNAME records at _acme-challenge"},
	{unpresented, []string{"bad authentication", "bad signature", "NOTAUTH", "BADKEY", "TSIG"},
		"correct the TSIG key's name, algorithm and secret, and check that the server holds the zone"},
	{unpresented, []string{"DNS update failed"},
		"check that the name server can be reached, and allows this key to update the zone"},
	{unpresented, []string{"dial tcp", "i/o timeout", "deadline exceeded", "x509:"},
		"let cert-manager's Pod reach and trust the provider's API"},
	{unpresented, []string{
		"AccessDenied", "assume role", "redacted", "Cloudflare API", "Authentication", "Unauthorized",
		"AuthorizationFailed", "Forbidden", "invalid_grant", "credential",
	}, "check the solver's credentials and their rights to the zone; the Challenge's Events have the whole error"},

	{redirected, []string{"stopped after 10 redirects"},
		"the redirects loop, as when a proxy ends TLS and passes the request on as HTTP; " +
			"exempt /.well-known/acme-challenge/ from them"},
	{redirected, []string{`Get "https://`, "Get https://", "code '301'", "code '302'", "code '307'", "code '308'",
		"tls: ", "x509: ", ":443: "},
		"exempt /.well-known/acme-challenge/ from the redirect, " +
			"or serve a temporary certificate until the first is issued"},

	{unreachable, []string{"proxyconnect"}, "check HTTP_PROXY and NO_PROXY of cert-manager's Pod"},
	{unreachable, []string{"lookup "},
		"cluster DNS does not resolve it as public DNS does (split horizon); correct that, " +
			"or set --acme-http01-solver-nameservers"},
	{unreachable, []string{"EOF", "connection reset", "malformed HTTP"},
		"a request from inside the cluster usually skips a load balancer that adds the PROXY protocol; " +
			"have its Service publish a hostname, or ipMode: Proxy"},
	{unreachable, []string{"connection refused"},
		"check that port 80 is open there, and that the cluster can reach its own public address (hairpin NAT)"},
	{unreachable, []string{"failed to perform self check", "timeout", "timed out", "deadline exceeded",
		"no route to host", "unreachable"},
		"check that the cluster can reach its own public address (hairpin NAT), " +
			"and that no firewall or NetworkPolicy closes port 80"},

	{misanswered, []string{"code '401'", "code '403'"},
		"authentication, an allow-list or a firewall answers first; exempt /.well-known/acme-challenge/ from it"},
	{misanswered, []string{"code '400'"},
		"check that the load balancer and the proxy behind it agree on PROXY protocol and TLS"},
	{misanswered, []string{"code '404'"},
		"the request, or a redirect of it, reaches a server that does not have the solver's route"},
	{misanswered, []string{acceptingText},
		"the self-check has passed, but the CA does not take the answer; " +
			"check that cert-manager can reach it, and that it is up"},
	{misanswered, []string{"code '52", "code '530'"},
		"a CDN cannot reach the cluster; check its origin address and TLS mode"},
	{misanswered, []string{"code '5"},
		"the proxy cannot reach the solver's Pod; check NetworkPolicies and service mesh rules for port 8089"},
	{misanswered, []string{"did not get expected response"},
		"the application, or another ACME client, answers in place of the solver; give the solver's route precedence"},

	{unseen, []string{"dial udp", "dial tcp", "read udp", "read tcp", "i/o timeout"},
		"cert-manager cannot reach the zone's name servers; open port 53, or set --dns01-recursive-nameservers-only"},
	{unseen, []string{"returned REFUSED", "returned SERVFAIL", "SOA record", "authoritative nameservers"},
		"a name server that cert-manager asks fails for the zone; repair it, " +
			"or set --dns01-recursive-nameservers-only with public resolvers"},

	{stalled, []string{"private key is not up to date", "does not match requirements"},
		"the key in the Secret does not fit the Certificate; " +
			"set privateKey.rotationPolicy: Always, or delete the Secret"},
	{stalled, []string{"failed calling webhook"},
		"repair that admission webhook, which keeps cert-manager from placing the order"},
	{stalled, []string{"no configured challenge solvers"},
		"give the issuer a solver whose selector matches every name"},
	{stalled, []string{"Failed create new order resource"},
		"delete the Order of that name if there is one, as after a restore; otherwise fix what the API server objects to"},
	{stalled, []string{"Referenced secret", "Required secret"}, secretCure},

	{unsigned, []string{"not allowed by this role", "not allowed in this role", "not valid for this role"},
		"allow the name in Vault's role, as with allowed_domains and allow_subdomains, or take it out of the Certificate"},
	{unsigned, []string{"common_name field is required"},
		"set the Certificate's commonName, or require_cn=false in Vault's role"},
	{unsigned, []string{"role requires keys of type", "role requires a minimum of", "unsupported key type"},
		"make the Certificate's privateKey algorithm and size match key_type and key_bits of Vault's role"},
	{unsigned, []string{"beyond the expiration of the CA", "beyond the expiry"},
		"the CA ends before the certificate would; renew the CA, or shorten the Certificate's duration"},
	{unsigned, []string{"no default issuer", "unable to find PKI issuer", "must be configured with a CA"},
		"give Vault's PKI mount a CA, and make it the default issuer"},
	{unsigned, []string{"unknown role", "unsupported path", "no handler for route", "Code: 404", "Code: 405"},
		"set the issuer's path to MOUNT/sign/ROLE, and check its Vault namespace and the mountPath of its login"},
	{unsigned, []string{"Vault is sealed", "Vault is not initialized", "Code: 503"}, "unseal Vault"},
	{unsigned, []string{"serviceaccounts/token"},
		"let cert-manager's ServiceAccount create tokens for the one in serviceAccountRef, with a Role and a RoleBinding"},
	{unsigned, []string{"invalid audience", "audience claim"},
		"set the audience of Vault's login role to vault://NAMESPACE/ISSUER, or vault://ISSUER for a ClusterIssuer"},
	{unsigned, []string{"name not authorized", "namespace not authorized", "invalid role name"},
		"make Vault's login role exist, and bind it to the ServiceAccount's name and namespace"},
	{unsigned, []string{"invalid role or secret ID", "invalid secret id", "invalid role ID"},
		"the AppRole's secret ID has expired or is used up; store a new one in the issuer's Secret"},
	{unsigned, []string{"/login Code: 403", "Kubernetes auth", "logging in to Vault"},
		"Vault refuses the login; check its role and audience, and that Vault may review this cluster's tokens"},
	{unsigned, []string{"permission denied", "invalid token", "bad token", "Code: 403"},
		"give the login's Vault policy update on the issuer's path; if it uses a static token, replace one that has expired"},
	{unsigned, []string{"ambient AWS credentials"}, "set auth.aws.serviceAccountRef, or use a ClusterIssuer"},
	{unsigned, []string{"is not a CA"}, "the issuer's Secret must hold a CA: set isCA: true on the Certificate that writes it"},
	{unsigned, []string{"secretName is different from the CA"}, "give the Certificate another secretName than its CA's"},
	{unsigned, []string{"chain is malformed or broken", "doesn't match parent's PublicKey", "does not match public key"},
		"put the CA's own certificate first in tls.crt of its Secret, followed by its issuers, and its key in tls.key"},
	{unsigned, []string{"signing CA keypair", "no data for", "no certificate data", "error decoding", "no PEM data"},
		"the issuer's Secret lacks a key, or holds no valid PEM there; a CA needs tls.crt and an unencrypted tls.key"},
	{unsigned, []string{"CSR not signed by referenced private key"},
		"cert-manager replaced the key while the request was open, and no setting is wrong; run cmctl renew"},
	{unsigned, []string{"empty issuer DN"}, "give the self-signed Certificate a subject or a commonName"},
	{unsigned, []string{"not allowed in this policy", "does not match policy"},
		"change the Certificate's names, subject or key to fit the policy of the issuer's zone"},
	{unsigned, []string{"x509: certificate"}, "give the issuer a caBundle that trusts its server, or renew the server's certificate"},
	{unsigned, []string{"dial tcp", "i/o timeout", "deadline exceeded", "no such host"},
		"let the issuer's controller resolve and reach its server: check the address, cluster DNS and egress rules"},
	{unsigned, []string{"AccessDenied", "PermissionDenied", "Unauthorized", "not authorized", "invalid_grant", "Authentication"},
		"the CA refuses the issuer's credentials; renew them, or grant them the right to issue"},
	{unsigned, []string{"not a Vault error response"}, "a proxy answers in Vault's place; check the issuer's server"},
	{unsigned, []string{"vault client"}, "check the issuer's Vault address, role and credentials"},

	{ownersFault, []string{"error:caa", "looking up CAA"},
		"The certificate authority could not read the domain's CAA records, or they do not allow it. " +
			"Check them with your DNS provider."},
	{ownersFault, []string{"looking up A ", "looking up AAAA", "no valid A records"},
		"The certificate authority could not find an address in the domain's DNS. " +
			"Check its records and name servers with your DNS provider."},
	{ownersFault, []string{"error:rejectedIdentifier"},
		"The certificate authority refuses one of the names. Check their spelling, or contact us."},
}

const (
	secretCure     = "create the Secret in the Issuer's namespace, or for a ClusterIssuer in cert-manager's own"
	secretKeyCure  = "make the key in the solver's Secret reference match the Secret"
	newAccountCure = "give the issuer a new privateKeySecretRef, so that it registers again"
)

// isPaused reports whether an error is the CA's refusal of a paused account, which no wait ends.
func isPaused(text string) bool { return strings.Contains(text, pausedText) }

// chosenText matches what a tenant or the CA chose: DNS names and tokens.
var chosenText = regexp.MustCompile(`acme-challenge/[\w-]+|[\w-]+(\.[\w-]+)+`)

// withoutNames removes those, so that the "eof" in homeoffice.example.com is not taken for an error. API groups stay.
func withoutNames(text string) string {
	return chosenText.ReplaceAllStringFunc(text, func(name string) string {
		if strings.HasSuffix(name, ".k8s.io") || strings.HasSuffix(name, "cert-manager.io") {
			return name
		}
		return "_"
	})
}

// lookUp returns the cure for an error of a class, if the table has it.
func lookUp(c class, text string) (cure string, known bool) {
	text = withoutNames(strings.ToLower(text))
	matches := func(part string) bool { return strings.Contains(text, strings.ToLower(part)) }
	for _, row := range knownErrors {
		if row.class == c && slices.ContainsFunc(row.texts, matches) {
			return row.cure, true
		}
	}
	return "", false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
