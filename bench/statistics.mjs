/** A sample is an array of rounds, and a round is the figures of its turns. */

const mean = (figures) => figures.reduce((sum, figure) => sum + figure, 0) / figures.length

export const median = (figures) => {
  const sorted = figures.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

/** Each turn over the same turn of another sample, so that what slows the whole machine cancels out. */
export const paired = (sample, other) =>
  sample.map((turns, round) => turns.map((figure, turn) => figure / other[round][turn]))

/** Student's t at 95%, from one degree of freedom up. The last also serves for more, and errs on the wide side. */
const t = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23]

/**
 * The geometric mean of the rounds' medians, and its 95% interval. Rounds are the unit, because the turns of one share
 * their processes and with those the compiler's luck.
 */
export const estimate = (sample) => {
  const logs = sample.map((turns) => Math.log(median(turns)))
  const [centre, freedom] = [mean(logs), logs.length - 1]
  const margin = (t[freedom - 1] ?? t.at(-1)) * Math.sqrt(mean(logs.map((log) => (log - centre) ** 2)) / freedom)
  return { value: Math.exp(centre), low: Math.exp(centre - margin), high: Math.exp(centre + margin) }
}
