// Blue and orange, which no common colour blindness confuses.

const ENDS = { below: [33, 102, 172], above: [179, 88, 6] };

export const BLUE = `rgb(${ENDS.below})`;
export const ORANGE = `rgb(${ENDS.above})`;
export const INK = "#1b1f24";
export const GREY = "#6b7480";

// Red, green and blue for a share from -1 to 1, through white.
export const diverging = (share) =>
  ENDS[share < 0 ? "below" : "above"].map((channel) => Math.round(247 + (channel - 247) * Math.min(1, Math.abs(share))));

// Each side of 0 is stretched to its own end, but a side with next to nothing stays pale.
// client/report/colour_scale.cc does the same for QuPath.
export function scaleOver(low, high) {
  const least = Math.max(-low, high) / 4 || 1;
  return { low: Math.min(low, -least), high: Math.max(high, least) };
}

export const shareOf = (value, { low, high }) => Math.max(-1, Math.min(1, value / (value < 0 ? -low : high)));
