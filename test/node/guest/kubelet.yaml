apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# An emulated processor is slow, and the images cannot be pulled again.
runtimeRequestTimeout: 10m
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
