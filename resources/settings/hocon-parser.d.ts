declare module '@pushcorn/hocon-parser' {
  export default function parse(options: { url: string; builder: 'config'; strict: boolean }): Promise<unknown>;
}
