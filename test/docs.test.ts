import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, it } from 'vitest'
import { ROOT } from './support/sandbox.ts'

const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'))

/** A page without its code blocks, whose lines can look like headings or links. */
function proseOf(path) {
  return readFileSync(path, 'utf8').replace(/^```.*?^```/gms, '')
}

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(path) {
  return [...proseOf(path).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )
}

function resolves(link, from) {
  const [file, anchor] = link.split('#')
  const path = file ? join(dirname(from), file) : from
  return existsSync(path) && (anchor === undefined || anchorsOf(path).includes(anchor))
}

it.each(pages)('%s links only to files and headings that exist', (page) => {
  const path = join(ROOT, page)
  const links = [...proseOf(path).matchAll(/\]\((?!https?:)([^)]+)/g)].map(([, link]) => link)
  expect(links.filter((link) => !resolves(link, path))).toEqual([])
})

const designPages = pages.filter((page) => /^docs.(architecture|internals)/.test(page))

it.each(designPages)('%s names only source files that exist', (page) => {
  const named = proseOf(join(ROOT, page)).matchAll(
    /`((?:jobs|election|storage|scheduler|node|test)\/[^`]*)`/g,
  )
  const paths = [...named].map(([, path]) => path)
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([])
})
