// Conveniences only: the page reads in full without them.
(() => {
  // Each table carries its rows as data: numbers unrounded, and one thing in each column.
  const field = (value) => {
    if (typeof value !== "string") return value ?? "";
    let text = value.replace(/\s+/g, " ").trim();
    // A spreadsheet would run text that starts like a formula.
    if (/^[=+\-@]/.test(text) && !/^-(Inf|\d*\.?\d+)$/.test(text)) text = `'${text}`;
    return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const delimited = (table, separator) =>
    JSON.parse(table.tHead.dataset.rows).map((row) => row.map(field).join(separator)).join("\r\n");

  for (const figure of document.querySelectorAll("figure.table:has(thead[data-rows])")) {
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

  // Where a cell has to wrap, its interval goes beneath its estimate in one piece.
  for (const cell of document.querySelectorAll("tbody td:not(.text, .long, .forest)")) {
    const bracket = cell.childNodes.length === 1 && cell.firstChild.data?.indexOf(" (");
    if (bracket > 0) {
      const interval = Object.assign(document.createElement("span"), { className: "interval" });
      interval.append(cell.firstChild.splitText(bracket + 1));
      cell.append(interval);
    }
  }

  // In a table that scrolls, half a number reads as another number. So a column shows whole, or not at all.
  const hideCutColumns = (frame) => {
    const rows = [...frame.querySelectorAll("tr")];
    const label = rows[0].cells[0];
    const edges = frame.getBoundingClientRect();
    const left = getComputedStyle(label).position === "sticky" ? label.getBoundingClientRect().right : edges.left;
    const isCut = [...rows[0].cells].map((cell) => {
      const box = cell.getBoundingClientRect();
      const canFit = box.width <= edges.right - left;
      return cell !== label && canFit && (box.left < left - 1 || box.right > edges.right + 1);
    });
    const state = isCut.join();
    if (state === frame.cutColumns) return;
    frame.cutColumns = state;
    for (const row of rows) {
      for (const cell of row.cells) cell.classList.toggle("cut", isCut[cell.cellIndex] && !cell.matches(".text, .forest"));
    }
    frame.closest("figure")?.classList.toggle("scrolls", frame.scrollWidth > frame.clientWidth + 1);
  };
  const resized = new ResizeObserver((entries) => entries.forEach((entry) => hideCutColumns(entry.target)));
  for (const frame of document.querySelectorAll(".scroll:has(tr)")) {
    resized.observe(frame);
    frame.addEventListener("scroll", () => hideCutColumns(frame), { passive: true });
  }

  // A link opens what is folded, and leaves the scrolling to the browser, so that Back returns to where it was.
  const unfold = (hash) => {
    const target = document.getElementById(hash.slice(1));
    for (let node = target; node; node = node.parentElement) if (node.matches("details")) node.open = true;
    return target;
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    const target = link && unfold(link.getAttribute("href"));
    if (link && location.protocol === "about:") {
      event.preventDefault(); // in a notebook's frame, the link would load the notebook
      target?.scrollIntoView();
    }
  });
  addEventListener("hashchange", () => unfold(location.hash));
  unfold(location.hash);

  const links = [...document.querySelectorAll("nav a")];
  let current;
  const follow = () => {
    const passed = links.filter((link) => document.getElementById(link.hash.slice(1))?.getBoundingClientRect().top < 120);
    const link = passed.at(-1) ?? links[0];
    if (link === current) return;
    if (current) current.ariaCurrent = null;
    current = link;
    link.ariaCurrent = "location";
    const nav = link.closest("nav"); // on a phone it is one line, which slides along
    nav.scrollLeft += link.getBoundingClientRect().left - nav.getBoundingClientRect().left - 40;
  };
  addEventListener("scroll", follow, { passive: true });
  follow();
  addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
})();
