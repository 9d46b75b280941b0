// Puts a function in the way of one of Gemini CLI's methods.

/** `around` gets the method and then its arguments. Called with none, the method gets those same ones. */
export function wrap(owner, name, around) {
  const method = owner?.[name];
  // Better no run than one whose access is not enforced.
  if (typeof method !== "function") {
    throw new Error(`This version of Gemini CLI has no \`${name}\`, which Heeler needs. See \`heeler doctor\`.`);
  }
  owner[name] = function (...given) {
    return around.call(this, (...other) => method.apply(this, other.length ? other : given), ...given);
  };
}
