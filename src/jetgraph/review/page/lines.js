// The geometry of curves: lists of points, of which some may be null.

// A drawn curve gets about this many points, so that it can follow an edge between the clicks.
const POINTS = 60;
// A curve ends at a landmark that lies within this share of its length.
const AT_LANDMARK = 0.02;

export const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
const rounded = (at) => at.map((value) => Math.round(1000 * value) / 1000);

function lengthsAlong(curve) {
  let total = 0;
  return curve.map((at, n) => (total += at && curve[n - 1] ? distance(at, curve[n - 1]) : 0));
}

/** A smooth line through the clicks. Each piece's tangents are as long as the piece, which keeps it from looping. */
export function through(clicks) {
  const total = lengthsAlong(clicks).at(-1);
  const heading = (from, to) => to.map((value, axis) => (value - from[axis]) / (distance(from, to) || 1));
  const headings = clicks.slice(1).map((at, n) => heading(clicks[n], at));
  const tangent = (n, axis) => ((headings[n - 1] ?? headings[n])[axis] + (headings[n] ?? headings[n - 1])[axis]) / 2;
  const pieces = clicks.slice(1).flatMap((to, n) => {
    const [from, length] = [clicks[n], distance(clicks[n], to)];
    const count = Math.ceil((POINTS * length) / total);
    return Array.from({ length: count }, (_, step) => {
      const t = step / count;
      const bulge = (axis) => length * t * (1 - t) * ((1 - t) * tangent(n, axis) - t * tangent(n + 1, axis));
      return from.map((value, axis) => value + t * t * (3 - 2 * t) * (to[axis] - value) + bulge(axis));
    });
  });
  return [...pieces, ...clicks.slice(-1)].map(rounded);
}

/** The curve and the point of it that are nearest to a place, if its line is within reach. */
export function nearestOn(curves, at, reach) {
  let best = null;
  curves.forEach((points, curve) =>
    points.forEach((to, n) => {
      const from = points[n - 1];
      if (!from || !to) return;
      const along = (at[0] - from[0]) * (to[0] - from[0]) + (at[1] - from[1]) * (to[1] - from[1]);
      const share = Math.max(0, Math.min(1, along / (distance(from, to) ** 2 || 1)));
      const foot = from.map((value, axis) => value + share * (to[axis] - value));
      const gap = distance(at, foot);
      if (gap <= (best?.gap ?? reach)) best = { curve, point: share < 0.5 ? n - 1 : n, gap };
    }),
  );
  return best;
}

/** For each end of a curve, the index of the landmark that it is at, or -1. */
export function endsOf(curve, landmarks) {
  const reach = AT_LANDMARK * lengthsAlong(curve).at(-1);
  return [curve[0], curve.at(-1)].map((end) => {
    const gaps = landmarks.map((at) => (at && end ? distance(at, end) : Infinity));
    return Math.min(...gaps) <= reach ? gaps.indexOf(Math.min(...gaps)) : -1;
  });
}

/** With one point moved, and those within `reach` of it less and less. An end that is `fixed` stays. */
export function bent(curve, point, move, reach, fixed) {
  const lengths = lengthsAlong(curve);
  const reaches = [lengths[point], lengths.at(-1) - lengths[point]].map((rest, end) =>
    fixed[end] ? Math.min(rest, reach) : reach,
  );
  return curve.map((at, n) => {
    const share = Math.abs(lengths[n] - lengths[point]) / reaches[Number(n > point)];
    const weight = n === point ? Number(!reaches.includes(0)) : share < 1 ? Math.cos((share * Math.PI) / 2) ** 2 : 0;
    return at && weight ? rounded(at.map((value, axis) => value + weight * move[axis])) : at;
  });
}

/** The curves with their ends at the landmarks that have moved `from` one place `to` another. */
export function following(curves, from, to) {
  return curves.map((curve) =>
    endsOf(curve, from).reduce((line, landmark, end) => {
      if (!to[landmark] || !distance(from[landmark], to[landmark])) return line;
      const point = end * (line.length - 1);
      const move = to[landmark].map((value, axis) => value - line[point][axis]);
      return bent(line, point, move, lengthsAlong(line).at(-1) / 4, [false, false]);
    }, curve),
  );
}
