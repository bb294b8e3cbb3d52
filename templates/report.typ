// The PDF's page. pandoc fills in what stands between dollar signs.
#let accent = rgb("$accent$")
#set document(title: [$title$], date: datetime($created$))
#set page(paper: "a4", margin: (x: 2.2cm, y: 2.3cm), numbering: "1 / 1")
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en")
#set smartquote(enabled: false)
#set figure(numbering: none, gap: 0.7em)
#show link: set text(fill: accent)
#show heading: set block(above: 1.5em, below: 0.8em)
#show raw: set text(size: 8.5pt)
#show quote: set block(spacing: 0.9em)
#show quote: it => block(width: 100%, inset: (left: 9pt, y: 4pt), stroke: (left: 2pt + accent), it.body)
#show figure.caption: it => block(width: 100%, sticky: true, align(left, text(size: 9.5pt, it.body)))
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.where(kind: table): set block(breakable: true)
#show figure.where(kind: table): set align(left)
#show align: it => if it.body.func() == table or it.body.at("children", default: ()).any(c => c.func() == table) { it.body } else { it }
#set table(stroke: (x, y) => if y == 0 { (top: 0.9pt) }, inset: (x: 3pt, y: 3pt))
#set table.hline(stroke: 0.5pt)
#show table: it => block(stroke: (bottom: 0.9pt), inset: (bottom: 1pt), it)
#show table: set text(size: 9pt, number-width: "tabular")
#show table.cell.where(y: 0): strong
// A long name with no spaces must still wrap inside its cell.
#show table.cell: it => { show regex("\S{24,}"): word => word.text.clusters().join(sym.zws); it }

#text(size: 19pt, weight: "bold")[$title$]
$if(subtitle)$

#text(size: 12pt)[$subtitle$]
$endif$

#text(size: 9.5pt)[$author$]
#line(length: 100%, stroke: 1.5pt + accent)

$body$
