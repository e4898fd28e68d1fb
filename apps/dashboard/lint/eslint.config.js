import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    languageOptions: {sourceType: 'script', globals: globals.browser},
    // Users' text must stay text.
    rules: {
      'no-eval': 'error',
      'no-restricted-properties':
        ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({property}))],
    },
  },
];
