import { once } from 'node:events'
import { createServer } from 'node:http'

/** A service on loopback that answers `/N` with twice N, and notes how hard it was called. */
export class Service {
  /** When each request came. */
  arrivals = []
  mostAtOnce = 0
  atOnce = 0

  static async start(delayMs) {
    const service = new Service()
    service.server = createServer((request, response) => {
      service.arrivals.push(performance.now())
      service.mostAtOnce = Math.max(service.mostAtOnce, ++service.atOnce)
      const number = Number(request.url.slice(1))
      setTimeout(() => {
        service.atOnce--
        response.end(`${2 * number}`)
      }, delayMs(number))
    }).listen(0, '127.0.0.1')
    await once(service.server, 'listening')
    service.url = `http://127.0.0.1:${service.server.address().port}`
    return service
  }

  close() {
    this.server.closeAllConnections()
    this.server.close()
  }
}
