// libp2p needs this, and Node 20 lacks it.
Promise.withResolvers ??= <T>(): PromiseWithResolvers<T> => {
  const resolvers = {} as PromiseWithResolvers<T>
  resolvers.promise = new Promise<T>((resolve, reject) => Object.assign(resolvers, { resolve, reject }))
  return resolvers
}
