import type { SettingList } from '../setting.ts';
import { boolean } from '../values.ts';

export const FILE_SETTINGS = {
  filePageCache: {
    description: "keep a folder's records in Linux's page cache, which costs CPU and spares a slow disk some reads",
    default: 'false',
    parse: boolean,
  },
} as const satisfies SettingList;
