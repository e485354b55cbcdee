package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/certfence/certfence/test/lab"
)

const (
	repositoryIssuer = `apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: acme}
spec:
  acme:
    server: https://acme-v02.api.letsencrypt.org/directory
    privateKeySecretRef: {name: account}
    solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: public}]}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: edge}
spec:
  gatewayClassName: envoy
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {path: overlays/%[1]s, sourceRef: {name: flux-system}, postBuild: {substitute: {DOMAIN: %[1]s.example.com}}}
`
	repositoryApp = `{apiVersion: v1, kind: Namespace, metadata: {name: app}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web}
spec: {secretName: web, dnsNames: [unset], issuerRef: {kind: ClusterIssuer, name: acme}}
`
	repositoryBase    = "resources: [app.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\n"
	repositoryOverlay = `resources: [../../../apps/%[1]s]
namespace: %[1]s
patches: [{target: {kind: Certificate}, patch: '[{op: replace, path: /spec/dnsNames/0, value: "%[1]s.${DOMAIN}"}]'}]
`
)

// measureRepository checks 504 kustomizations: 100 applications with an overlay for each of 4 clusters, which Flux deploys.
func measureRepository(ctx context.Context, l *lab.Lab, r *report) (err error) {
	const apps = 100
	clusters, dir := []string{"east", "west", "staging", "test"}, filepath.Join(l.Dir, "repository")
	write := func(path, text string) {
		path = filepath.Join(dir, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	list := "resources:\n"
	for i := range apps {
		app := fmt.Sprint("app", i)
		list += "- " + app + "\n"
		write("apps/"+app+"/kustomization.yaml", repositoryBase)
		write("apps/"+app+"/app.yaml", repositoryApp)
		for _, name := range clusters {
			write("overlays/"+name+"/"+app+"/kustomization.yaml", fmt.Sprintf(repositoryOverlay, app))
		}
	}
	for _, name := range clusters {
		write("overlays/"+name+"/kustomization.yaml", list)
		write("clusters/"+name+"/all.yaml", fmt.Sprintf(repositoryIssuer, name))
	}
	if err != nil {
		return err
	}
	check := command{args: []string{"check", "--role", "member", "-f", dir}, marker: "400 Certificates: 400 Pass", want: 1}
	seconds, cpuSeconds, peakMiB, err := check.measure(ctx)
	if err != nil {
		return err
	}
	r.add("check on 504 kustomizations: seconds", seconds, atMost(30), "%.1f s of CPU", cpuSeconds)
	r.add("check on 504 kustomizations: MiB", peakMiB, atMost(1024), "at peak")
	return nil
}
