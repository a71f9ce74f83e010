// Changes to a sheet of labels. Each gives a new sheet, so that undo is only going back to an older one.

export function bounds(outline) {
  const [xs, ys] = [0, 1].map((axis) => outline.filter((_, index) => index % 2 === axis));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export const pointsOf = (outline) => outline.flatMap((x, index) => (index % 2 ? [] : [[x, outline[index + 1]]]));

export const keyAt = (plume, at) => plume?.keys.find((key) => key.at === at);

export const placeOf = (sheet, plume) => sheet.plumes.findIndex(({ id }) => id === plume?.id);

/** `index` may be one past the last plume, to add one. */
export function withPlume(sheet, index, plume) {
  const plumes = [...sheet.plumes];
  plumes[index] = { id: Math.random().toString(36).slice(2), ...plumes[index], ...plume, is_draft: false };
  // An alarm's plume stays, empty, or the alarm's own boxes would come back.
  return { ...sheet, plumes: plumes.filter((one) => one.keys.length || one.alarm) };
}

export function withKey(sheet, index, at, outline, more = {}) {
  const keys = sheet.plumes[index]?.keys ?? [];
  const { starts = false, ends = false } = keyAt(sheet.plumes[index], at) ?? {};
  // Drawing before a plume's start, or past its end, carries it on.
  const opened = (one) => ({ ...one, starts: one.starts && one.at < at, ends: one.ends && !(one === keys.at(-1) && one.at < at) });
  const others = keys.filter((one) => one.at !== at).map(opened);
  return withPlume(sheet, index, { keys: [...others, { at, outline, by: "person", starts, ends, ...more }].sort((a, b) => a.at - b.at) });
}

export function withKeysWhere(sheet, index, keeps) {
  return withPlume(sheet, index, { keys: sheet.plumes[index].keys.filter(keeps) });
}

export function withStretch(sheet, first, last, says) {
  const uncovered = sheet.stretches.filter((one) => one.first < first || one.last > last);
  return { ...sheet, stretches: [...uncovered, { first, last, says }] };
}

function showsAt({ keys }, at) {
  const key = keys.findLast((one) => one.at <= at);
  return key && (key.at === at || (!key.ends && key !== keys.at(-1)));
}

/** Marks these frames clear, but never one with an outline. Only with `overrules` does it replace another mark. */
export function withClear(sheet, frames, overrules) {
  const saidAt = (at) => sheet.stretches.findLast((one) => one.first <= at && at <= one.last)?.says;
  const isFree = (at) => (overrules || ["clear", "nothing", undefined].includes(saidAt(at))) && !sheet.plumes.some((one) => showsAt(one, at));
  const runs = [[]];
  for (const { at } of frames) isFree(at) ? runs.at(-1).push(at) : runs.push([]);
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
