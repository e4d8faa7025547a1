/** Whether an HTTP status speaks of load or of a proxy, and not of the request: the same one may succeed later. */
export const isTransientStatus = (status: number): boolean => [408, 429, 502, 503, 504].includes(status)
