import { spawn } from 'node:child_process'
import { claimFolder, formatKey, loadKey } from '../../../node/home/index.ts'

const key = formatKey(loadKey({ create: true }))
const folder = await claimFolder()
await folder.announce(`127.0.0.1:${process.pid % 65536}`)
const task = spawn('sleep', ['600'], { stdio: 'ignore' })
process.send?.({ key, dir: folder.dir, taskPid: task.pid })
