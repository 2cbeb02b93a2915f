// The filter by name, of the report and of the review.

/** As file names are compared: macOS stores an accent apart from its letter, and Windows has other slashes. */
const folded = (text) => text.normalize("NFC").toLowerCase().replaceAll("\\", "/");

/** A test of a picture's shown name and its path, for a part of the name or for a path that was pasted. */
export function nameFilter(text) {
  let typed = text.trim().replace(/^(["'])(.*)\1$/, "$2");
  if (typed.startsWith("file://")) typed = new URLSearchParams(`=${typed.replace(/[+&]/g, encodeURIComponent)}`).get("");
  const [wanted, isPath] = [folded(typed), /[\\/]/.test(typed)];
  return (name, path) => {
    const whole = `/${folded(path).replace(/^(\.*\/)+/, "")}`;
    return folded(name).includes(wanted) || (isPath && (whole.includes(wanted) || wanted.endsWith(whole)));
  };
}
