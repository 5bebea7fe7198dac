# scripts/package.sh sets the variables.
name: robotnode
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: misc
priority: optional
maintainer: The robotnode authors <robotnode@localhost>
license: MIT
description: |-
  Robot arm as a node of an OpenClaw gateway
  Lets an AI agent move a desktop robot arm, work its gripper and read its sensors.
depends:
  - passwd
recommends:
  - systemd (>= 247)
  - udev
umask: 0o022
contents:
  - src: ${ROOT}/usr
    dst: /usr
    type: tree
    expand: true
scripts:
  postinstall: packaging/manage
  preremove: packaging/manage
  postremove: packaging/manage
