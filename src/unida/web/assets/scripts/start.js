// Fill each section of the template. One with nothing to show is dropped.

const SECTIONS = {
  summary: summarySection,
  scores: scoresSection,
  groups: groupsSection,
  classes: classesSection,
  spot: spotSection,
  map: mapSection,
  threshold: thresholdSection,
  labels: labelsSection,
  details: detailsSection,
};

for (const [id, make] of Object.entries(SECTIONS)) {
  const section = document.getElementById(id);
  const content = make();
  if (content) {
    filled(section, {}, [content]);
    document.querySelector("nav").append(link(id, section.dataset.title));
  } else {
    section.remove();
  }
}
if (data.target.names.length) document.title = `${data.target.names[0]} · unida report`;
