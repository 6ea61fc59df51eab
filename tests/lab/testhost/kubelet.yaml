apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# containerd 1.6 cannot tell kubelet which driver it uses.
cgroupDriver: systemd
# The disk is the machine's. However full it is, keep the pods, and the images, which cannot be pulled again.
evictionHard:
  nodefs.available: 0%
  imagefs.available: 0%
imageGCHighThresholdPercent: 100
