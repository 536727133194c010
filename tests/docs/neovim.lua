-- With the manual's set-up, Neovim gets costs, an unsaved mistake, and a definition.
local function await(what, condition)
  assert(vim.wait(60000, condition), "no " .. what)
end

for _, file in ipairs({ "powers.llzk", "division.circom" }) do
  vim.cmd.edit(file)
  await("hints in " .. file, function()
    return #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0
  end)
end

vim.cmd("%s/(8)(low)/(8)(lwo)/")
await("error", function()
  local first = vim.diagnostic.get(0)[1]
  return first ~= nil and first.message:find("did you mean `low`") ~= nil
end)

vim.fn.search("Fits(8)")
vim.lsp.buf.definition()
await("jump", function()
  return vim.api.nvim_get_current_line() == "template Fits(width) {"
end)
