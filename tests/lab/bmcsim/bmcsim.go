// Package bmcsim puts BMCs on loopback in front of test hosts: OpenIPMI's ipmi_sim, and a stand-in for Redfish.
package bmcsim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// The credentials of every simulated BMC, and the name of the Secret that holds them.
const (
	Username   = "operator"
	Password   = "correct-horse"
	SecretName = "bmc"
)

// A Machine is what a BMC switches. Each command returns before it has had its effect.
type Machine interface {
	SystemUUID() string
	On() bool
	SwitchOn()
	ShutDown()
	CutPower()
}

// Secret returns the credentials, with the certificate of any Redfish service.
func Secret(namespace string, ca []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: SecretName, Labels: map[string]string{infrav1.BMCLabel: "true"}},
		Data:       map[string][]byte{"username": []byte(Username), "password": []byte(Password), "ca.crt": ca},
	}
}
