#!/usr/bin/env bash
# Runs an experiment on a Slurm of its own: one node, on loopback, with all its files in a new folder.
# It needs Debian's slurm-wlm and munge, and touches no cluster that the machine belongs to.
# Given a GGUF file, and llama-server on the PATH, it also tests cells that start their own model.
set -euo pipefail
model=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin
command -v slurmctld munged >/dev/null || { echo "Install slurm-wlm and munge first" >&2; exit 1; }
cargo test --workspace --test cli --no-run

site=$(mktemp -d)
chmod 755 "$site"
stop() {
  status=$?
  [ $status = 0 ] || tail -n 20 "$site"/*.log
  scancel --me || true
  jobs -p | xargs kill || true
  wait
  rm -rf "$site"
}
free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

export SLURM_CONF=$site/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$site/munge.socket,cred_expire=10
StateSaveLocation=$site/state
SlurmdSpoolDir=$site/spool
SlurmctldPidFile=$site/slurmctld.pid
SlurmdPidFile=$site/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=only Nodes=localhost Default=YES State=UP
END
trap stop EXIT

mungekey --create --keyfile "$site/munge.key"
munged --foreground --socket "$site/munge.socket" --key-file "$site/munge.key" \
  --pid-file "$site/munged.pid" --seed-file "$site/munge.seed" >"$site/munged.log" 2>&1 &
sleep 1
slurmctld -D >"$site/slurmctld.log" 2>&1 &
slurmd -D -N localhost >"$site/slurmd.log" 2>&1 &
for _ in $(seq 60); do
  [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break
  sleep 1
done

cargo test --workspace --test cli slurm:: -- --ignored --skip own_model
if [ -n "$model" ]; then
  LIVE_GGUF=$model cargo test --workspace --test cli slurm::each_cell_starts_its_own_model -- --ignored
else
  echo "SKIPPED, as no GGUF file was given: cells that start their own model" >&2
fi
