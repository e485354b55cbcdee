#!/bin/busybox sh
# shellcheck shell=dash
# The virtual machine's first process. Its root is the initramfs.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/busybox

# runc cannot pivot away from the initramfs itself, so move to a bind mount of it.
if [ $# = 0 ]; then
	mkdir -p /root /busybox /proc /sys /dev /run /tmp
	/bin/busybox mount --bind / /root
	cd /root
	/bin/busybox mount --move . /
	exec chroot . /init moved
fi

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mount -t tmpfs var /var
mount --make-rshared /
mkdir /var/log
ln -s /run /var/run
busybox --install -s /busybox
for program in iptables iptables-save iptables-restore; do ln -s xtables-legacy-multi /usr/sbin/$program; done
echo root:x:0:0::/:/bin/sh >/etc/passwd
echo 127.0.0.1 localhost node >/etc/hosts
touch /etc/resolv.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
hostname node

# Without a path this shell would run its own depmod, whose index modprobe cannot read.
/sbin/depmod
/sbin/modprobe -a virtio_pci virtio_net overlay br_netfilter veth iptable_nat iptable_filter
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
sysctl -w net.ipv4.ip_forward=1

containerd --log-level warn --config /node/containerd.toml &
for image in /node/*.tar; do
	until ctr --namespace k8s.io images import "$image"; do sleep 1; done
done
nc -ll -p 1080 -e busybox sh /node/proxy.sh &
/node/kube-proxy --kubeconfig /node/kubeconfig --cluster-cidr 10.244.0.0/24 --conntrack-max-per-core 0 &
/node/kubelet --kubeconfig /node/kubeconfig --config /node/kubelet.yaml --node-ip 10.0.2.15 &

# The kubelet serves /var/log, so the test can see who each process runs as.
while sleep 10; do ps -o user,group,args >/var/log/processes; done
