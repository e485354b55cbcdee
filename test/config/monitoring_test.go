//go:build integration

package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	alertsFile    = chart + "/monitoring/alerts.yaml"
	dashboardFile = chart + "/monitoring/dashboard.json"
)

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func readAlerts(t *testing.T) ruleFile {
	t.Helper()
	var file ruleFile
	must(t, yaml.UnmarshalStrict([]byte(readFile(t, alertsFile)), &file))
	return file
}

func (f ruleFile) rules() []rule {
	var rules []rule
	for _, group := range f.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// dashboardQueries are the panels' queries, as rules so that promtool can parse them.
func dashboardQueries(t *testing.T) []rule {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(readFile(t, dashboardFile)), &dashboard))
	variables := strings.NewReplacer("$cluster", ".*", "$__rate_interval", "5m")
	var queries []rule
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, rule{Alert: "Panel" + strconv.Itoa(len(queries)), Expr: variables.Replace(target.Expr)})
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	run(t, "promtool", "check", "rules", alertsFile)
	run(t, "promtool", "test", "rules", "testdata/alerts_test.yaml")
}

func TestEachAlertHasATestAndARunbookEntry(t *testing.T) {
	cases, runbook := readFile(t, "testdata/alerts_test.yaml"), readFile(t, root+"/docs/runbook.md")
	for _, rule := range readAlerts(t).rules() {
		link := rule.Annotations["runbook_url"]
		if !strings.HasSuffix(link, "/docs/runbook.md#"+strings.ToLower(rule.Alert)) || !strings.Contains(runbook, "\n## "+rule.Alert+"\n") {
			t.Errorf("%s: %q leads to no entry", rule.Alert, link)
		}
		if !strings.Contains(cases, "alertname: "+rule.Alert+"\n        exp_alerts:") {
			t.Errorf("%s: no test case makes it fire", rule.Alert)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	rules, err := yaml.Marshal(ruleFile{[]ruleGroup{{"dashboard", dashboardQueries(t)}}})
	must(t, err)
	file := filepath.Join(t.TempDir(), "dashboard.yaml")
	must(t, os.WriteFile(file, rules, 0o600))
	run(t, "promtool", "check", "rules", file)
}

func TestChartCarriesTheRulesAndTheDashboardUnchanged(t *testing.T) {
	objects := decode(t, run(t, "helm", "template", chart, "--set", "monitoring.rules=true,monitoring.dashboard=true"))
	type prometheusRule struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
		Spec              ruleFile `json:"spec"`
	}
	if diff := cmp.Diff(readAlerts(t), only[prometheusRule](t, objects, "PrometheusRule").Spec); diff != "" {
		t.Error(diff)
	}
	dashboard := only[corev1.ConfigMap](t, objects, "ConfigMap")
	if diff := cmp.Diff(readFile(t, dashboardFile), dashboard.Data["certfence.json"]); diff != "" {
		t.Error(diff)
	}
	if dashboard.Labels["grafana_dashboard"] != "1" {
		t.Errorf("Grafana's sidecar would not find labels %v", dashboard.Labels)
	}
}
