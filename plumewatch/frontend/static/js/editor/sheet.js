// Changes to a sheet of labels. Each gives a new sheet, so that undo is only going back to an older one.

export function bounds(outline) {
  const [xs, ys] = [0, 1].map((axis) => outline.filter((_, index) => index % 2 === axis));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export const pointsOf = (outline) => outline.flatMap((x, index) => (index % 2 ? [] : [[x, outline[index + 1]]]));

export const keyAt = (plume, at) => plume?.keys.find((key) => key.at === at);

/** `index` may be one past the last plume, to add one. */
export function withPlume(sheet, index, plume) {
  const plumes = [...sheet.plumes];
  plumes[index] = { ...plumes[index], ...plume, is_draft: false };
  // An alarm's plume stays, empty, or the alarm's own boxes would come back.
  return { ...sheet, plumes: plumes.filter((one) => one.keys.length || one.alarm) };
}

export function withKey(sheet, index, at, outline, more = {}) {
  const keys = sheet.plumes[index]?.keys ?? [];
  const key = { at, outline, by: "person", ends: keys.some((one) => one.at === at && one.ends) && keys.at(-1).at > at, ...more };
  // Drawing past a plume's end carries it on.
  const others = keys.filter((one) => one.at !== at).map((one) => (one === keys.at(-1) && one.at < at ? { ...one, ends: false } : one));
  return withPlume(sheet, index, { keys: [...others, key].sort((a, b) => a.at - b.at) });
}

export function withKeysWhere(sheet, index, keeps) {
  return withPlume(sheet, index, { keys: sheet.plumes[index].keys.filter(keeps) });
}

export function withStretch(sheet, first, last, says) {
  const uncovered = sheet.stretches.filter((one) => one.first < first || one.last > last);
  return { ...sheet, stretches: [...uncovered, { first, last, says }] };
}

/** Marks the frames at these times clear, but for those that were said to have smoke or were left out. */
export function withClear(sheet, times) {
  const isFree = (at) => ["clear", "nothing", undefined].includes(sheet.stretches.findLast((one) => one.first <= at && at <= one.last)?.says);
  const runs = [[]];
  for (const at of times) isFree(at) ? runs.at(-1).push(at) : runs.push([]);
  return runs.filter((run) => run.length).reduce((marked, run) => withStretch(marked, run[0], run.at(-1), "clear"), sheet);
}

/** The plume that a shape drawn at `at` belongs to: one that is there at about that time, `preferred` first. */
export function plumeUnder(sheet, at, outline, preferred) {
  const [x0, y0, x1, y1] = bounds(outline);
  const isThere = (index) => {
    const nearest = sheet.plumes[index]?.keys.toSorted((a, b) => Math.abs(a.at - at) - Math.abs(b.at - at))[0];
    const box = nearest && bounds(nearest.outline);
    return box && box[0] < x1 && x0 < box[2] && box[1] < y1 && y0 < box[3];
  };
  return [preferred, ...sheet.plumes.keys()].find(isThere) ?? sheet.plumes.length;
}
