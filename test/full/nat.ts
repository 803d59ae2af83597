// A machine behind a home router. Every such machine has the same private address, and nothing can dial it.

import { execFileSync } from 'node:child_process'
import { makeNamespace } from './machines.ts'

const ip = (...args) => execFileSync('ip', args)

export class BehindNat {
  /** `router` is one of the machines, which runs no peer. */
  constructor(box, router) {
    this.namespace = makeNamespace(`${router.namespace}-inside`)
    this.options = {
      prefix: ['ip', 'netns', 'exec', this.namespace],
      env: { ...router.options.env, MRPEER_HOME: box.path(this.namespace) },
    }
    this.plugInto(router)
  }

  /** Leaves the network that it was on, without a word to anyone. */
  plugInto(router, subnet = '192.168.1') {
    if (this.router) ip('-n', this.namespace, 'link', 'delete', 'eth0')
    this.router = router
    ip(
      '-n',
      router.namespace,
      'link',
      'add',
      'inside',
      'type',
      'veth',
      'peer',
      'eth0',
      'netns',
      this.namespace,
    )
    for (const [namespace, device, host] of [
      [router.namespace, 'inside', 1],
      [this.namespace, 'eth0', 2],
    ]) {
      ip('-n', namespace, 'address', 'add', `${subnet}.${host}/24`, 'dev', device)
      ip('-n', namespace, 'link', 'set', device, 'up')
    }
    ip('-n', this.namespace, 'route', 'add', 'default', 'via', `${subnet}.1`)
    ip('netns', 'exec', router.namespace, 'sh', '-c', 'echo 1 > /proc/sys/net/ipv4/ip_forward')
    router.nft(`add table ip nat; add chain ip nat out { type nat hook postrouting priority 100; };
      add rule ip nat out oifname eth0 masquerade`)
  }

  /** Both ways, as `tc` spells a rate. */
  throttle(rate) {
    for (const [namespace, device] of [
      [this.router.namespace, 'inside'],
      [this.namespace, 'eth0'],
    ])
      execFileSync(
        'tc',
        `-n ${namespace} qdisc add dev ${device} root tbf rate ${rate} burst 16k latency 200ms`.split(' '),
      )
  }
}
