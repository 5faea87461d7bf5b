// The screen Finish: saving a run, and downloads.

function finishScreen() {
  const [summary, saved] = [h("div"), h("div", { role: "status" })];
  const folder = h("input.grow", { type: "text", "aria-label": "Name of the new run", required: "" });
  const [use, submit] = [h("div.uses"), h("button.button.primary", "Save as a run")];
  const radio = (value, text) => h("label", h("input", { type: "radio", name: "checks", value }), " ", text);

  async function onsubmit(event) {
    event.preventDefault();
    const measuring = new FormData(event.target).get("checks") === "measure";
    submit.disabled = true;
    show(saved, "Saving…");
    try {
      const { path } = await ask("save", { name: folder.value, precision: measuring ? precision : null });
      show(
        saved,
        h("p", h("b", "Saved"), ` in ${path}. To label new images with it:`),
        command(`unida predict ${path} IMAGES --out new.csv`),
      );
    } catch (error) {
      show(saved, h("b.bad", error.message));
    }
    submit.disabled = false;
  }

  async function refresh() {
    const { acceptance } = await ask("sample", { precision });
    folder.value ||= await ask("free_name");
    show(
      summary,
      h("p.alarm", status.alarm),
      summaryFigures({
        ...status,
        measured: measuredEnough(),
        accepted: acceptance.share > 0 && { ...acceptance, precision },
      }),
    );
    show(
      use,
      status.measured && [
        radio("learn", `Learn from the ${count(status.measured.images, "check")} too`),
        radio("measure", [
          "Keep them apart, to report the measured accuracy",
          acceptance.share > 0 && ` and accept labels at ${percent(precision)}`,
        ]),
      ],
    );
    use.hidden = !status.measured;
    if (status.measured) use.querySelector(`[value=${measuredEnough() ? "measure" : "learn"}]`).checked = true;
  }
  const file = (name, text) =>
    h("div.row", h("p.note.grow", text), h("a.button", { href: `files/${name}`, download: name }, name));
  const content = h(
    "section",
    summary,
    h(
      "div.columns",
      h(
        "form.card",
        { onsubmit },
        h("h3", "Save the model"),
        note("A new run beside this one, with all that you have taught it, its predictions and its report."),
        use,
        h("div.row", folder, submit),
        saved,
      ),
      card(
        h("h3", "Download"),
        file("predictions.csv", "The model's label for every image, as it stands now."),
        file("labels.csv", "Your labels, for --labels."),
        file("checks.csv", "Your checks, for unida accept or evaluate."),
      ),
    ),
  );
  return { content, refresh };
}
