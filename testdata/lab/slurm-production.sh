# The settings of a production site. "slurm-lab --production" sources this file.
# Paths are under $LAB/slurm.
#
# Hooks         Prolog, Epilog, TaskProlog and TaskEpilog each append a line such as
#               "Prolog exe0001 job=7" to hooks.log. hooks/ also has SrunProlog,
#               SrunEpilog, PrologSlurmctld and EpilogSlurmctld, which are not set.
# CPUs          task/affinity binds each task to the CPUs that it was given.
# PrivateData   The user "member" sees only its own jobs.
# Names, GRES   The partition "gpu" has the node cn5, with two GPUs, on the host exe0005.
#               Start ssh-lab with 5 hosts to log in there.
# Power saving  A node is suspended after 10 idle minutes, which ends its slurmd. A
#               resume starts that again. Both append a line such as "suspend exe0001"
#               to power.log.
# Health check  Every 3 s, as NHC does: a node is drained while sick/NODE exists, unless
#               it has another reason. It is resumed if its reason starts with "NHC:".

mkdir -p "$dir"/{hooks,sick}
install -m 666 /dev/null "$dir/hooks.log"
: >"$dir/power.log"

for hook in Prolog Epilog {Task,Srun}{Prolog,Epilog} {Prolog,Epilog}Slurmctld; do
	install /dev/stdin "$dir/hooks/$hook" <<-SCRIPT
		#!/bin/sh
		echo "$hook \$SLURMD_NODENAME job=\$SLURM_JOB_ID" >>$dir/hooks.log
	SCRIPT
done

install /dev/stdin "$dir/suspend" <<SCRIPT
#!/bin/sh
PATH=/usr/sbin:/usr/bin
for node in \$(scontrol show hostnames "\$1"); do
	echo "suspend \$node" >>$dir/power.log
	kill "\$(cat $dir/\$node.pid)"
done
SCRIPT

install /dev/stdin "$dir/resume" <<SCRIPT
#!/bin/sh
PATH=/usr/sbin:/usr/bin
for node in \$(scontrol show hostnames "\$1"); do
	echo "resume \$node" >>$dir/power.log
	setsid slurmd -b -N "\$node"
done
SCRIPT

install /dev/stdin "$dir/health" <<SCRIPT
#!/bin/sh
PATH=/usr/sbin:/usr/bin
node=\$SLURMD_NODENAME
reason=\$(sinfo -h -N -n "\$node" -o %E | head -n 1)
if [ -e $dir/sick/\$node ]; then
	[ "\$reason" != none ] || scontrol update NodeName="\$node" State=DRAIN Reason="NHC: sick"
else
	case \$reason in NHC:*) scontrol update NodeName="\$node" State=RESUME ;; esac
fi
SCRIPT

cat >"$dir/etc/gres.conf" <<CONF
NodeName=cn5 Name=gpu File=/dev/zero
NodeName=cn5 Name=gpu File=/dev/full
CONF
grep -qw exe0005 "$LAB/hosts" || echo '127.1.0.6 exe0005' >>"$LAB/hosts"
nodes+=(cn5)

"$labs/slurm-conf" \
	Prolog="$dir/hooks/Prolog" Epilog="$dir/hooks/Epilog" \
	TaskProlog="$dir/hooks/TaskProlog" TaskEpilog="$dir/hooks/TaskEpilog" \
	TaskPlugin=task/affinity \
	PrivateData=jobs,usage \
	GresTypes=gpu \
	'NodeName=cn5 NodeHostname=exe0005 Port=17005 CPUs=2 RealMemory=1000 Gres=gpu:2' \
	'PartitionName=gpu Nodes=cn5' \
	SuspendProgram="$dir/suspend" ResumeProgram="$dir/resume" SuspendTime=600 SuspendTimeout=5 ResumeTimeout=60 \
	HealthCheckProgram="$dir/health" HealthCheckInterval=3
