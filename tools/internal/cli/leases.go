package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	nativeclient "k8s.io/client-go/kubernetes/typed/coordination/v1beta1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

type leaseRow struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Holder    string `json:"holder"`
	// Offered means that the holder has been chosen but has not accepted the Lease yet.
	Offered    bool              `json:"offered"`
	Preferred  string            `json:"preferred_holder"`
	Strategy   v1alpha1.Strategy `json:"strategy"`
	Reason     string            `json:"reason"`
	RenewTime  *metav1.MicroTime `json:"renew_time"`
	Candidates []candidateRow    `json:"candidates"`
	// Problem says why nobody leads, and is empty if someone does or is being chosen.
	Problem string `json:"problem"`
	// Fence is "pod" or "term", with " (warns)" if it only warns; or "none"; or "unknown" to a user who
	// may not list admission policy bindings.
	Fence string `json:"fence"`

	expiredFor time.Duration // by this machine's clock
}

// expiryAllowance is for clocks that differ, and for the time that the controller takes to elect.
const expiryAllowance = 10 * time.Second

// problem says why nobody leads, or returns "".
func (l *leaseRow) problem() string {
	state := "no holder"
	switch {
	case l.Holder != "" && l.expiredFor < expiryAllowance:
		return ""
	case l.Holder != "":
		state = fmt.Sprintf("expired %v ago", l.expiredFor.Round(time.Second))
	}
	switch {
	case len(l.Candidates) == 0:
		return state + ", and no candidate stands"
	case !slices.ContainsFunc(l.Candidates, func(c candidateRow) bool { return !c.Unanswered }):
		return state + ", and no candidate has answered its ping"
	default:
		return state + ", and none has been chosen: if that lasts, the election controller is not running"
	}
}

type candidateRow struct {
	Name             string              `json:"name"`
	BinaryVersion    v1alpha1.Version    `json:"binary_version"`
	EmulationVersion v1alpha1.Version    `json:"emulation_version"`
	Priority         int32               `json:"priority"`
	Strategies       []v1alpha1.Strategy `json:"strategies"`
	Native           bool                `json:"native"`
	// Unanswered means that the candidate has been pinged and has not answered yet.
	Unanswered bool `json:"unanswered"`
	// StandsAside means that "tenure leases transfer" has made it rank last.
	StandsAside bool `json:"stands_aside"`
}

func (a *app) leases() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "leases", Short: "Show coordinated elections on Kubernetes: holders, candidates, fences, and why each holder was chosen",
		Example: "  tenure leases\n  tenure leases -A -o json", Args: cobra.NoArgs,
	}
	timeout := timeoutFlag(cmd, 15*time.Second, "the command")
	kubeconfig := namespacedKubeconfigFlags(cmd.PersistentFlags())
	cmd.Flags().BoolVarP(&all, "all-namespaces", "A", false, "look in every namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, namespace, err := loadKubeconfig(kubeconfig)
		if err != nil {
			return err
		}
		if all {
			namespace = metav1.NamespaceAll
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		rows, err := readElections(ctx, server, namespace)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			a.log.InfoContext(ctx, "no Lease has candidates, a strategy or a fence", "namespace", cmp.Or(namespace, "all"))
		}
		return a.showElections(rows)
	}
	cmd.AddCommand(a.transferLease(kubeconfig))
	return cmd
}

// elections holds the rows, keyed by "namespace name".
type elections map[string]*leaseRow

func (e elections) row(namespace, name string) *leaseRow {
	key := namespace + " " + name
	e[key] = cmp.Or(e[key], &leaseRow{Namespace: namespace, Name: name, Candidates: []candidateRow{}, Fence: "none"})
	return e[key]
}

func (e elections) addCandidate(meta metav1.ObjectMeta, spec v1alpha1.LeaseCandidateSpec, native bool) {
	row := e.row(meta.Namespace, spec.LeaseName)
	row.Candidates = append(row.Candidates, candidateRow{
		meta.Name, spec.BinaryVersion, cmp.Or(spec.EmulationVersion, spec.BinaryVersion), spec.Priority, spec.PreferredStrategies, native, spec.Pinged(),
		standsAside(meta),
	})
}

func (e elections) addFence(f fence.Fence) {
	row := e.row(f.Namespace, f.Lease)
	if row.Fence = string(f.By); f.Warn {
		row.Fence += " (warns)"
	}
}

func (e elections) addLease(lease *coordinationv1.Lease) {
	if e[lease.Namespace+" "+lease.Name] == nil && v1alpha1.StrategyOf(lease) == "" {
		return
	}
	row := e.row(lease.Namespace, lease.Name)
	row.Holder, row.Preferred, row.Strategy, row.RenewTime = v1alpha1.Holder(lease), v1alpha1.PreferredHolder(lease), v1alpha1.StrategyOf(lease), lease.Spec.RenewTime
	_, row.Offered = v1alpha1.Offer(lease)
	if renewed := lease.Spec.RenewTime; renewed != nil {
		row.expiredFor = time.Since(renewed.Time) - v1alpha1.Duration(lease)
	}
	// The annotation may still describe an earlier holder, so check the name in it.
	if reason, ok := strings.CutPrefix(lease.Annotations[v1alpha1.ReasonAnnotation], row.Holder+": "); ok {
		row.Reason = reason
	}
}

func readElections(ctx context.Context, server *rest.Config, namespace string) ([]*leaseRow, error) {
	ourAPI, err := v1alpha1.NewClient(server)
	if err != nil {
		return nil, err
	}
	// These constructors cannot fail with a config that NewClient has accepted.
	leaseAPI, nativeAPI := coordinationclient.NewForConfigOrDie(server), nativeclient.NewForConfigOrDie(server)
	found := elections{}

	// Either kind of LeaseCandidate may be missing from the cluster, so ignore NotFound. For the
	// native kind ignore Forbidden too: the API server authorizes a request before it looks for the API.
	if ours, err := ourAPI.In(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, c := range ours.Items {
			found.addCandidate(c.ObjectMeta, c.Spec, false)
		}
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	if native, err := nativeAPI.LeaseCandidates(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, c := range native.Items {
			found.addCandidate(c.ObjectMeta, v1alpha1.FromNative(c.Spec), true)
		}
	} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	fenceAPI, err := fence.NewClient(server)
	if err != nil {
		return nil, err
	}
	fences, fenceErr := fenceAPI.List(ctx)
	if fenceErr != nil && !apierrors.IsForbidden(fenceErr) {
		return nil, fenceErr
	}
	for _, f := range fences {
		if namespace == metav1.NamespaceAll || namespace == f.Namespace {
			found.addFence(f)
		}
	}
	leases, err := leaseAPI.Leases(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range leases.Items {
		found.addLease(&leases.Items[i])
	}
	rows := []*leaseRow{}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if fenceErr != nil {
			found[key].Fence = "unknown"
		}
		found[key].Problem = found[key].problem()
		rows = append(rows, found[key])
	}
	return rows, nil
}

func (a *app) showElections(rows []*leaseRow) error {
	leases := grid{{"NAMESPACE", "LEASE", "HOLDER", "PREFERRED", "STRATEGY", "FENCE", "WHY"}}
	candidates := grid{{"NAMESPACE", "LEASE", "CANDIDATE", "BINARY", "EMULATION", "PRIORITY", "STATE"}}
	for _, l := range rows {
		leases = append(leases, []string{l.Namespace, l.Name, l.Holder, l.Preferred, string(l.Strategy), l.Fence, cmp.Or(l.Problem, strings.TrimPrefix(l.Reason, string(l.Strategy)+": "))})
		for _, c := range l.Candidates {
			state := "standing"
			switch {
			case c.Name == l.Holder && l.Offered:
				state = "chosen"
			case c.Unanswered:
				state = "pinged"
			case c.Name == l.Holder && l.Problem != "":
				state = "expired"
			case c.Name == l.Holder:
				state = "holder"
			case c.StandsAside:
				state = "aside"
			}
			candidates = append(candidates, []string{l.Namespace, l.Name, c.Name, string(c.BinaryVersion), string(c.EmulationVersion), fmt.Sprint(c.Priority), state})
		}
	}
	return show(a.output, rows, leases, candidates)
}
