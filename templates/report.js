// Conveniences only: the page reads in full without them.
(() => {
  const number = /^[+−-]?[\d,]*\.?\d+%?$/;
  const value = (cell) => {
    const text = cell.textContent.replace(/\s+/g, " ").trim();
    if (number.test(text) && !cell.matches(".text")) return text.replace("−", "-").replaceAll(",", "");
    // A spreadsheet would run text that starts like a formula.
    return /^[=+\-@]/.test(text) && !number.test(text) ? `'${text}` : text;
  };
  const delimited = (table, separator) =>
    [...table.querySelectorAll("thead tr, tbody tr")]
      .map((row) => [...row.querySelectorAll("th, td:not(.forest)")].map(value))
      .map((cells) => cells.map((text) => (/[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)).join(separator))
      .join("\r\n");

  for (const figure of document.querySelectorAll("figure.table")) {
    const table = figure.querySelector("table");
    const tools = Object.assign(document.createElement("span"), { className: "tools" });
    const button = (label, action) => {
      const element = Object.assign(document.createElement("button"), { type: "button", textContent: label });
      element.setAttribute("aria-label", `${label} ${figure.id.replace("-", " ")}`);
      element.onclick = () => action(element);
      tools.append(element);
    };
    button("Copy", (element) => {
      const put = (event) => {
        event.clipboardData.setData("text/plain", delimited(table, "\t"));
        event.preventDefault();
      };
      document.addEventListener("copy", put, { once: true });
      element.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
      setTimeout(() => (element.textContent = "Copy"), 1500);
    });
    button("CSV", () => {
      const href = URL.createObjectURL(new Blob([`\ufeff${delimited(table, ",")}\r\n`], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${figure.id}.csv` }).click();
    });
    figure.querySelector("figcaption").prepend(tools);
  }

  // Links open what is folded. They scroll by hand, as a link inside a notebook's frame would load the notebook.
  const reveal = (id) => {
    const target = document.getElementById(id);
    for (let node = target; node; node = node.parentElement) if (node.matches("details")) node.open = true;
    target?.scrollIntoView();
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (link && location.protocol === "about:") event.preventDefault();
    if (link) reveal(link.getAttribute("href").slice(1));
  });
  reveal(location.hash.slice(1));

  const links = [...document.querySelectorAll("nav a")];
  const follow = () => {
    const passed = links.filter((link) => document.getElementById(link.hash.slice(1))?.getBoundingClientRect().top < 120);
    for (const link of links) link.ariaCurrent = link === (passed.at(-1) ?? links[0]) ? "location" : null;
  };
  addEventListener("scroll", follow, { passive: true });
  follow();
  addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
})();
