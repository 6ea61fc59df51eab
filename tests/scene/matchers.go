package scene

import (
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HaveCondition matches an object, of ours or Cluster API's, with such a condition.
func HaveCondition(conditionType string, status metav1.ConditionStatus, more ...types.GomegaMatcher) types.GomegaMatcher {
	return gomega.HaveField("Status.Conditions", gomega.ContainElement(gomega.And(append(more,
		gomega.HaveField("Type", gomega.BeEquivalentTo(conditionType)),
		gomega.HaveField("Status", gomega.BeEquivalentTo(status)),
	)...)))
}

// Wait matches an object whose Ready condition is false for a reason, with a message that holds some text.
func Wait(reason, text string) types.GomegaMatcher {
	return HaveCondition("Ready", metav1.ConditionFalse,
		gomega.HaveField("Reason", reason), gomega.HaveField("Message", gomega.ContainSubstring(text)))
}

// BeNotFound matches the error for an object that does not exist.
func BeNotFound() types.GomegaMatcher {
	return gomega.MatchError(apierrors.IsNotFound, "IsNotFound")
}

// BeForbidden matches the error for a request that was refused.
func BeForbidden() types.GomegaMatcher {
	return gomega.MatchError(apierrors.IsForbidden, "IsForbidden")
}
