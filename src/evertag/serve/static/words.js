// The words of evertag/data/words.py, so that what is marked here is what the model will learn.

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const KATAKANA = String.raw`\p{sc=Katakana}ーｰﾞﾟ`;
const LETTER = String.raw`(?:(?![${UNSPACED}${KATAKANA}])[\p{L}\p{N}])`;
const WORD = new RegExp(
  [
    String.raw`(?:[\p{Lu}\p{Ll}]\.){2,}(?!${LETTER})`,
    String.raw`\p{Nd}+(?:[.,]\p{Nd}+)+(?!${LETTER})`,
    String.raw`(?<=${LETTER})['’](?:s|re|ve|ll|d|m|t)(?!${LETTER})`,
    String.raw`${LETTER}(?:${LETTER}|[\p{M}\u00ad\u200c\u200d])*`,
    String.raw`[${KATAKANA}][${KATAKANA}\p{M}]*`,
  ].join("|"),
  "uy",
);
const INVISIBLE = /^[\s\p{Cc}\p{Cf}]/u;
const segmenter = new Intl.Segmenter();

// Offsets are code points, as everywhere in evertag, although JavaScript's strings count UTF-16 units.
export function splitWords(text) {
  const words = [];
  for (let unit = 0, start = 0; unit < text.length; ) {
    const first = String.fromCodePoint(text.codePointAt(unit));
    const isVisible = !INVISIBLE.test(first);
    WORD.lastIndex = unit;
    const grapheme = () => segmenter.segment(text.slice(unit, unit + 200)).containing(0).segment;
    const piece = isVisible ? (WORD.exec(text)?.[0] ?? grapheme()) : first;
    const end = start + [...piece].length;
    if (isVisible) words.push({ start, end });
    unit += piece.length;
    start = end;
  }
  return words;
}

export const splitLines = (text) => text.split("\n").filter((line) => line.trim());
