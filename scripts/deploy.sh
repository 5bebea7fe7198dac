#!/usr/bin/env bash
# The laptop's half of a deploy; packaging/manage is the robot's. See docs/deploy.md.
#
#   deploy.sh install|uninstall|purge|logs [HOST...]
#
# GOARCH and GOARM name the build, which is otherwise the one that the robot needs.
# SSH_CONFIG is a file to use in place of ~/.ssh/config.
#
# It runs on the bash 3.2 of macOS.
# shellcheck disable=SC2016 # the robot's shell expands what is in single quotes
set -euo pipefail
cd "$(dirname "$0")/.."

die() {
	echo "deploy: $*" >&2
	exit 1
}

# A short path, since that of a Unix socket is limited to about 100 bytes.
scratch=$(mktemp -d /tmp/robotnode.XXXXXX)
host='' upload=''

# One connection serves every step, so that a password is typed once.
ssh_options=(-o ConnectTimeout=20 -o ServerAliveInterval=10 -o LogLevel=ERROR
	-o ControlMaster=auto -o ControlPersist=10m -o ControlPath="$scratch/ssh")
[ -z "${SSH_CONFIG:-}" ] || ssh_options+=(-F "$SSH_CONFIG")

remote() { ssh "${ssh_options[@]}" -- "$host" "$1"; }

# With a terminal, sudo can ask for its password.
remote_terminal() {
	local terminal=-T
	[ ! -t 0 ] || terminal=-t
	ssh "${ssh_options[@]}" "$terminal" -- "$host" "$1"
}
sudo='$([ "$(id -u)" = 0 ] || echo sudo)'

hang_up() {
	[ -S "$scratch/ssh" ] || return 0
	[ -z "$upload" ] || remote "rm -rf $upload" </dev/null || true
	upload=''
	ssh "${ssh_options[@]}" -O exit -- "$host" 2>/dev/null || true
}
trap 'hang_up; rm -rf "$scratch"' EXIT

# Sets target. The system's word size decides, not the kernel's: 32-bit Raspberry Pi
# OS has a 64-bit kernel, and the service may make only native system calls.
choose_target() {
	local system needs remedy
	system=$(remote 'echo "$(uname -sm) $(getconf LONG_BIT)"' </dev/null | tail -n 1) ||
		die "cannot reach $host over SSH; name the robot, as in HOST=pi@robot.local"
	case $system in
	'Linux aarch64 64') needs=arm64 remedy=GOARCH=arm64 ;;
	'Linux aarch64 32' | 'Linux armv'[78]*) needs=armv7 remedy='GOARCH=arm GOARM=7' ;;
	'Linux armv6'*) needs=armv6 remedy='GOARCH=arm GOARM=6' ;;
	'Linux x86_64 64') needs=amd64 remedy=GOARCH=amd64 ;;
	*) die "$host is $system-bit; robotnode runs on Linux for arm64, armv7, armv6 and amd64" ;;
	esac
	target=${GOARCH:-$needs}
	if [ "$target" = arm ]; then
		if [[ -z ${GOARM:-} && $needs == armv? ]]; then target=$needs; else target=armv${GOARM:-7}; fi
	fi
	[[ $target == "$needs" || $target$needs == armv6armv7 ]] ||
		die "$host runs $needs ($system-bit), not $target; nothing was changed. Use: $remedy make deploy"
}

# Prints the caller's settings as lines of an env file, by builtins alone, so that no
# value is ever a process's argument. Node.js and OpenClaw have variables of their own
# with our prefixes, some of them secret; the template lists the ones that are ours.
settings() {
	local name value
	for name in $(compgen -e | LC_ALL=C sort); do
		case $name in
		ROBOT_HARDWARE | ROBOT_STATE_DIR | ROBOT_IDENTITY) continue ;;
		ROBOT_*) ;;
		OPENCLAW_* | NODE_*) grep -q "^#$name=" packaging/robotnode.env || continue ;;
		*) continue ;;
		esac
		value=${!name}
		value=${value%"${value##*[![:space:]]}"}
		case $value in
		'') ;;
		*[[:cntrl:]]*) die "$name has a line break or another control character in it" ;;
		\"*\" | \'*\') printf '%s=%s\n' "$name" "$value" ;;
		*[[:space:]]\#* | [\"\']*)
			[[ $value != *[\"\\]* ]] || die "$name cannot be quoted; unset it, and write it into the file on the robot"
			printf '%s="%s"\n' "$name" "$value"
			;;
		*) printf '%s=%s\n' "$name" "$value" ;;
		esac
	done
}

install() {
	local target bundle
	choose_target
	bundle=$scratch/$target
	if [ ! -d "$bundle" ]; then
		DIST=$scratch/dist scripts/cross-build.sh "$target"
		scripts/stage.sh "$scratch/dist/robotnode-linux-$target" "$bundle"
		(umask 077 && settings >"$bundle/settings")
	fi
	echo "Copying to $host"
	upload=$(remote 'mktemp -d /tmp/robotnode.XXXXXX' </dev/null | tail -n 1)
	COPYFILE_DISABLE=1 tar -C "$bundle" --no-xattrs -czf - usr settings | remote "tar -C $upload -xzmpf -"
	remote_terminal "$sudo sh $upload/usr/lib/robotnode/manage deploy $upload" || die "the deploy to $host failed"
	echo "Next: ssh $host robotnode doctor   checks the hardware"
	echo "      ssh $host robotnode pair     says what to type on the gateway"
}

remove() {
	remote_terminal "if [ -x /usr/lib/robotnode/manage ]; then $sudo /usr/lib/robotnode/manage $1;
		else echo 'robotnode is not installed. Whatever an uninstall kept is in /etc/robotnode and /var/lib/robotnode.'; exit 1; fi"
}

logs() {
	remote_terminal 'if id -nG | grep -qwE "root|adm|systemd-journal"; then s=; else s=sudo; fi
		$s journalctl --unit robotnode --lines 50 --follow'
}

action=${1:-}
[[ $action =~ ^(install|uninstall|purge|logs)$ ]] || die "usage: deploy.sh install|uninstall|purge|logs [HOST...]"
shift
hosts=${*:-robot}
read -ra hosts <<<"${hosts//,/ }"
[[ $action != logs || ${#hosts[@]} == 1 ]] || die "logs follows one host at a time"

# A failure stops the round, so that a bad version reaches one robot only.
for host in "${hosts[@]}"; do
	case $action in
	install) install ;;
	logs) logs ;;
	*) remove "$action" ;;
	esac
	hang_up
done
