export default {
  extends: "stylelint-config-standard",
  // Rules are grouped by component, which this one would forbid.
  rules: { "no-descending-specificity": null },
};
